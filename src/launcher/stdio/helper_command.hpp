// A command that mpiexec runs for its own ends, such as ssh or srun. The end of its standard error is kept, to explain
// a failure with.
//
// It has a session of its own, so that the terminal's signals do not reach it, and it is killed if this process dies.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/poll_set.hpp"
#include "job/starter.hpp"

namespace starling::launcher {

class HelperCommand {
 public:
  /// The streams that are pipes to this process. Otherwise the input is empty, and the output joins standard error.
  enum class Pipes { none, output, input_and_output };

  HelperCommand(job::Starter starter, Pipes pipes);
  HelperCommand(const HelperCommand&) = delete;
  HelperCommand& operator=(const HelperCommand&) = delete;
  ~HelperCommand() { kill(); }

  [[nodiscard]] base::Descriptor take_input() { return std::move(input_); }
  [[nodiscard]] base::Descriptor take_output() { return std::move(output_); }

  /// These collect standard error, and never block.
  void watch(PollSet& poll_set) const { poll_set.for_input(errors_.get()); }
  void serve(const PollSet& poll_set);
  void forget_errors() { error_text_.clear(); }

  /// Waits for more output and appends it. Returns false at its end or at the deadline.
  bool read_output(std::string& text, base::Clock::time_point deadline);

  [[nodiscard]] bool has_exited();
  /// Returns false at the deadline.
  bool await_exit(base::Clock::time_point deadline);

  void send_signal(int signal) const;
  /// This kills the command's whole process group, since the command may be a script.
  void kill();

  /// Whether the command has ended by itself with a status other than 0.
  [[nodiscard]] bool failed() const { return status_.value_or(0) != 0; }
  /// Returns words such as "ssh exited with code 255", or nothing unless the command has ended by itself.
  [[nodiscard]] std::optional<std::string> ending() const;
  /// Each line is indented, and comes after a newline.
  [[nodiscard]] std::string error_lines() const;

 private:
  void read_errors();

  std::string name_;
  pid_t process_ = 0;
  std::optional<int> status_;
  base::Descriptor input_;
  base::Descriptor output_;
  base::Descriptor errors_;
  std::string error_text_;
};

/// Runs a command to its end, and returns its output. Throws an Error if it fails, or takes more than a minute.
std::string output_of(std::vector<std::string> words);

}  // namespace starling::launcher
