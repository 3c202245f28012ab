// A spinlock in shared memory, whose word names the process that holds it. Nobody waits for anything but another
// spinlock, or a GPU's copy or kernel, while holding one.
//
// A process that spins makes no progress, and so would never handle the notice of the holder's death. It looks for that
// notice itself, and then takes the lock over.
#pragma once

#include <atomic>

#include "job/failures.hpp"

namespace starling::rma {

class Spinlock {
 public:
  /// The name under which this process holds spinlocks, which is its rank in the job. Only processes of one job share
  /// memory.
  [[gnu::visibility("hidden")]] static inline constinit int this_process = 0;
  /// A test that runs without a launcher replaces this.
  [[gnu::visibility("hidden")]] static inline bool (*has_ended)(job::Process) = job::has_ended;

  [[nodiscard]] bool try_lock() {
    int expected = nobody;
    return owner_.compare_exchange_strong(expected, this_process, std::memory_order_acquire, std::memory_order_relaxed);
  }

  /// Locks, and returns true if the last holder died with the lock. What it guards may then be half changed, and the
  /// caller can repair that before any other process sees it.
  [[nodiscard]] bool lock_or_take_over() {
    if (try_lock()) [[likely]] {
      return false;
    }
    return contend();
  }
  /// For a lock that guards nothing that could need repair.
  void lock() { static_cast<void>(lock_or_take_over()); }
  void unlock() { owner_.store(nobody, std::memory_order_release); }

 private:
  static constexpr int nobody = -1;

  bool contend();

  std::atomic<int> owner_ = nobody;
};

}  // namespace starling::rma
