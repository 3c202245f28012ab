// A pidfd: a reference to a process that need not be a child, and that never comes to mean another process.
#pragma once

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>

#include "base/descriptor.hpp"
#include "base/error.hpp"

// The headers of Linux before 5.3 lack these numbers, which are the same on every architecture but Alpha and MIPS.
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif

namespace starling::launcher {

class ProcessHandle {
 public:
  ProcessHandle() = default;
  /// The handle is empty if there is no such process.
  explicit ProcessHandle(pid_t process) : file_(static_cast<int>(::syscall(SYS_pidfd_open, process, 0))) {
    if (!file_ && errno != ESRCH) base::fail_system("watch a rank with pidfd_open, which --with-ft needs");
  }

  explicit operator bool() const { return static_cast<bool>(file_); }

  /// It is readable once all the threads of the process have exited.
  [[nodiscard]] int descriptor() const { return file_.get(); }

  [[nodiscard]] bool has_exited(std::chrono::milliseconds patience = {}) const {
    pollfd event{file_.get(), POLLIN, 0};
    return ::poll(&event, 1, static_cast<int>(patience.count())) > 0;
  }

  /// This does not change the exit status of a process that has begun to exit.
  void kill() const { ::syscall(SYS_pidfd_send_signal, file_.get(), SIGKILL, nullptr, 0); }

 private:
  base::Descriptor file_;
};

}  // namespace starling::launcher
