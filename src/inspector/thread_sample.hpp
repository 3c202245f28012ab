// The registers of another process's thread, taken without a change that the thread could notice.
//
// A thread that computes, or that waits in a system call which the kernel resumes exactly, is stopped with ptrace for
// as long as the sample lives. Any other call might fail with EINTR or transfer less after a stop (see signal(7)), so
// that thread is left alone, as is one that a debugger has. /proc then gives only its program counter and stack
// pointer.
//
// A tracee that does not stop cannot be detached. So take each sample in a thread of its own, whose end detaches it.
#pragma once

#include <sys/types.h>

#include <string>

#include "inspector/registers.hpp"

namespace starling::inspector {

class ThreadSample {
 public:
  /// Throws an Error that says in a few words why there is no sample.
  explicit ThreadSample(pid_t thread);
  ThreadSample(const ThreadSample&) = delete;
  ThreadSample& operator=(const ThreadSample&) = delete;
  ~ThreadSample();

  [[nodiscard]] const Registers& registers() const { return registers_; }

  /// Whether the thread is still where the sample says.
  [[nodiscard]] bool is_current() const;

 private:
  /// Returns what prevented the stop, or null.
  const char* stop();

  pid_t thread_;
  std::string system_call_;  ///< The text of /proc/PID/syscall.
  Registers registers_;
  bool stopped_ = false;
  int signal_ = 0;  ///< One that arrived before the stop, and is still to be delivered.
};

}  // namespace starling::inspector
