// Marks a thread of the library's that never calls MPI and can end no wait, so that the hang watchdog does not take it
// for a thread of the program's that is computing. The thread itself holds one of these for as long as it runs.
//
// The progress thread is not such a thread, since it waits in the library like any other.
#pragma once

#include <atomic>
#include <functional>

namespace starling::base {

class [[nodiscard]] HelperThread {
 public:
  HelperThread() { ++running; }
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;
  ~HelperThread() { --running; }

  /// This leaves out a thread that is just starting or ending, so it is never more than the kernel counts.
  static int count() { return running; }

 private:
  friend void adopt_threads_started_by(const std::function<void()>& start);

  static inline constinit std::atomic<int> running = 0;
};

/// Counts as helpers the threads that another library starts during this call. They must last until the process exits.
void adopt_threads_started_by(const std::function<void()>& start);

}  // namespace starling::base
