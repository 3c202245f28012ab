#include "launcher/stdio/helper_command.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/system_file.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/stdio/stdio_pipe.hpp"

namespace starling::launcher {
namespace {

constexpr std::size_t max_error_text = 4096;
constexpr std::string_view own_prefix = "starling: ";
constexpr std::chrono::milliseconds exit_poll_interval{2};
constexpr std::chrono::seconds output_timeout{60};

}  // namespace

HelperCommand::HelperCommand(job::Starter starter, Pipes pipes) {
  const std::string& path = starter.arguments().front();
  name_ = path.substr(path.rfind('/') + 1);
  StdioPipe input = pipes == Pipes::input_and_output ? make_pipe() : StdioPipe{};
  if (!input.reading) {
    input.reading = base::Descriptor(base::checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  }
  StdioPipe output = pipes == Pipes::none ? StdioPipe{} : make_pipe();
  StdioPipe errors = make_output_pipe({});
  const int output_number = (output.writing ? output : errors).writing.get();
  starter.give_own_session();
  process_ = starter.start({input.reading.get(), output_number, errors.writing.get()}, {});
  input_ = std::move(input.writing);
  output_ = std::move(output.reading);
  errors_ = std::move(errors.reading);
}

void HelperCommand::serve(const PollSet& poll_set) {
  if (poll_set.ready(errors_.get())) read_errors();
}

bool HelperCommand::read_output(std::string& text, base::Clock::time_point deadline) {
  while (!due(deadline)) {
    PollSet poll_set;
    poll_set.for_input(output_.get());
    poll_set.until(deadline);
    watch(poll_set);
    poll_set.sleep();
    serve(poll_set);
    if (!poll_set.ready(output_.get())) continue;
    std::array<char, 65536> block;
    const ssize_t size = ::read(output_.get(), block.data(), block.size());
    if (size > 0) text.append(block.data(), size);
    return size > 0;
  }
  return false;
}

bool HelperCommand::has_exited() {
  if (process_ == 0) return true;
  int status = 0;
  // If SIGCHLD is ignored, this fails once the command has gone.
  const pid_t reaped = ::waitpid(process_, &status, WNOHANG);
  if (reaped == 0) return false;
  if (reaped > 0) status_ = status;
  process_ = 0;
  read_errors();
  return true;
}

bool HelperCommand::await_exit(base::Clock::time_point deadline) {
  while (!has_exited()) {
    if (due(deadline)) return false;
    PollSet poll_set;
    poll_set.until(base::Clock::now() + exit_poll_interval);
    watch(poll_set);
    poll_set.sleep();
    serve(poll_set);
  }
  return true;
}

void HelperCommand::send_signal(int signal) const {
  if (process_ != 0) ::kill(process_, signal);
}

void HelperCommand::kill() {
  if (process_ == 0) return;
  ::kill(-process_, SIGKILL);
  ::waitpid(std::exchange(process_, 0), nullptr, 0);
  read_errors();
}

std::optional<std::string> HelperCommand::ending() const {
  if (!status_) return std::nullopt;
  if (WIFSIGNALED(*status_)) return base::format("{} was killed by signal {}", name_, WTERMSIG(*status_));
  return base::format("{} exited with code {}", name_, WEXITSTATUS(*status_));
}

std::string HelperCommand::error_lines() const {
  std::string lines;
  for (std::string_view rest = error_text_; !rest.empty();) {
    std::string_view line = base::take_field(rest, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    // A daemon's own message is quoted within one that has this prefix already.
    if (line.starts_with(own_prefix)) line.remove_prefix(own_prefix.size());
    if (!line.empty()) lines += base::format("\n  {}", line);
  }
  return lines;
}

void HelperCommand::read_errors() {
  if (!errors_) return;
  std::array<char, 65536> block;
  const ssize_t size = ::read(errors_.get(), block.data(), block.size());
  if (size == 0) errors_ = {};
  if (size > 0) error_text_.append(block.data(), size);
  if (error_text_.size() > max_error_text) error_text_.erase(0, error_text_.size() - max_error_text);
}

std::string output_of(std::vector<std::string> words) {
  job::Program program;
  program.command = std::move(words);
  HelperCommand command(job::Starter(program, job::InheritedState::of_this_process()), HelperCommand::Pipes::output);
  const auto deadline = base::Clock::now() + output_timeout;
  std::string text;
  while (command.read_output(text, deadline)) {
  }
  if (!command.await_exit(deadline)) {
    fail(ErrorClass::other, "{} has not answered for {} s", program.command.front(), output_timeout.count());
  }
  if (!command.failed()) return text;
  std::string lines = command.error_lines();
  std::erase(lines, '\n');
  fail(ErrorClass::other, "{} ({})", command.ending().value_or(""), trimmed(lines));
}

}  // namespace starling::launcher
