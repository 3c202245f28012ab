// A child process that the program cannot notice: it raises no SIGCHLD, and wait() does not return it.
//
// A process that has executed a program always signals its parent. So between the two stands one that never does, and
// that has no exit signal. It shares this process's memory, as after vfork, while a thread of its own is suspended. The
// child is still a descendant of this process, as Yama requires of a tracer.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace starling::job {

class HiddenChild {
 public:
  /// The child has an empty environment and no standard error. If it cannot be started, `output` is just closed.
  HiddenChild(std::vector<std::string> command, base::Descriptor output);
  HiddenChild(const HiddenChild&) = delete;
  HiddenChild& operator=(const HiddenChild&) = delete;
  /// Kills the child if it still runs.
  ~HiddenChild();

 private:
  struct State;

  std::shared_ptr<State> state_;
  pid_t owner_ = ::getpid();
};

}  // namespace starling::job
