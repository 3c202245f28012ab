// A spinlock in shared memory, whose word names the process that holds it. Nobody waits for anything but another
// spinlock, or a GPU's copy or kernel, while holding one.
#pragma once

#include <atomic>

namespace starling::rma {

class Spinlock {
 public:
  /// The name under which this process holds spinlocks, which is its rank in the job. Only processes of one job share
  /// memory.
  [[gnu::visibility("hidden")]] static inline constinit int this_process = 0;

  [[nodiscard]] bool try_lock() {
    int expected = nobody;
    return owner_.compare_exchange_strong(expected, this_process, std::memory_order_acquire, std::memory_order_relaxed);
  }
  void lock() {
    if (!try_lock()) [[unlikely]] {
      contend();
    }
  }
  void unlock() { owner_.store(nobody, std::memory_order_release); }

  /// Unlocks on behalf of a process that has died, if that is the holder. What the lock guards may be half changed.
  void recover(int dead_process) { owner_.compare_exchange_strong(dead_process, nobody); }

  /// Locks, and takes the lock over if a process that has died is the holder. So the caller can repair what the lock
  /// guards before any other process sees it.
  void lock_in_place_of(int dead_process) {
    if (!owner_.compare_exchange_strong(dead_process, this_process)) lock();
  }

 private:
  static constexpr int nobody = -1;

  void contend();

  std::atomic<int> owner_ = nobody;
};

}  // namespace starling::rma
