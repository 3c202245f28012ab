#include "job/stack_inspection.hpp"

#include <fcntl.h>

#include <array>

#include "base/error.hpp"
#include "base/system_file.hpp"
#include "job/inspector.hpp"

namespace starling::job {
namespace {

InspectedStack parse_paragraph(std::string_view paragraph) {
  std::string_view heading = base::take_field(paragraph, '\n');
  base::take_field(heading, ' ');
  InspectedStack stack{.lines = {}, .obstacle = std::string(heading)};
  while (!paragraph.empty()) {
    const std::string_view line = base::take_field(paragraph, '\n');
    stack.lines.emplace_back(line.substr(std::min(line.find_first_not_of(' '), line.size())));
  }
  if (stack.lines.empty() && stack.obstacle.empty()) stack.obstacle = "it cannot be unwound";
  return stack;
}

}  // namespace

StackInspection::StackInspection(std::span<const pid_t> processes)
    : count_(processes.size()), failure_(inspector_failure) {
  try {
    start(processes);
  } catch (const base::Error& error) {
    failure_ = error.what();
  }
}

void StackInspection::start(std::span<const pid_t> processes) {
  std::array<int, 2> ends{};
  base::checked(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  pipe_ = base::Descriptor(ends[0]);
  base::Descriptor theirs(ends[1]);
  ::fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);

  std::vector<std::string> arguments{inspector_program()};
  for (const pid_t process : processes) arguments.push_back(std::to_string(process));
  child_.emplace(std::move(arguments), std::move(theirs));
}

bool StackInspection::advance() {
  for (std::array<char, 4096> block; !finished_;) {
    const ssize_t size = ::read(pipe_.get(), block.data(), block.size());
    if (size < 0 && errno == EAGAIN) break;
    if (size > 0) output_.append(block.data(), size);
    finished_ = size <= 0;
  }
  return finished_;
}

std::vector<InspectedStack> StackInspection::stacks() const {
  std::vector<InspectedStack> stacks;
  std::string_view rest = output_;
  for (std::size_t end = 0; (end = rest.find("\n\n")) != std::string_view::npos; rest.remove_prefix(end + 2)) {
    stacks.push_back(parse_paragraph(rest.substr(0, end)));
  }
  stacks.resize(count_, {.lines = {}, .obstacle = finished_ ? failure_ : std::string(inspector_late)});
  return stacks;
}

}  // namespace starling::job
