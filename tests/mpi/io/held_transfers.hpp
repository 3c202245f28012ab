// Stands in for a slow disk. The program's own pread and pwrite take the place of the C library's in the MPI library,
// as a preloaded library's would, and unlike those they also work under a sanitizer.
#pragma once

#include <chrono>

namespace mpi_test {

/// While one exists, every pread and pwrite of this process waits until it is released.
class HeldTransfers {
 public:
  HeldTransfers();
  HeldTransfers(const HeldTransfers&) = delete;
  HeldTransfers& operator=(const HeldTransfers&) = delete;
  ~HeldTransfers();

  /// Returns once a transfer is waiting.
  void await_arrival() const;
  void release() const;
  void release_after(std::chrono::milliseconds delay) const;
  /// Releases the transfers when a thread next sleeps in ppoll. That sleep has no time limit, so it ends only if
  /// something wakes the thread.
  void release_on_sleep() const;

  /// Returns whether the thread of the last transfer to arrive had this signal blocked.
  [[nodiscard]] bool blocked(int signal) const;
};

/// Returns how many calls of pread and pwrite have returned in this process.
int finished_transfers();

}  // namespace mpi_test
