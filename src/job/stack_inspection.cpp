#include "job/stack_inspection.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/system_file.hpp"
#include "job/inspector.hpp"
#include "job/starter.hpp"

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
  const base::Descriptor theirs(ends[1]);
  ::fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);

  std::vector<std::string> arguments{inspector_program()};
  for (const pid_t process : processes) arguments.push_back(std::to_string(process));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const int error = ::posix_spawn(&child_, arguments[0].c_str(), &actions, nullptr, pointers_to(arguments).data(),
                                  pointers_to({}).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) child_ = 0;
}

StackInspection::~StackInspection() {
  // The caller may have reaped the child, whose id could then be another's.
  if (child_ == 0 || ::waitpid(child_, nullptr, WNOHANG) != 0) return;
  ::kill(child_, SIGKILL);  // The kernel resumes a thread that it had stopped.
  while (::waitpid(child_, nullptr, 0) < 0 && errno == EINTR) continue;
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
