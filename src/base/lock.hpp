// Locks that cost a test and a branch until the process has both asked for MPI_THREAD_MULTIPLE and started a thread.
//
// No lock is held across a wait or a user's function, so `concurrent()` cannot change while one is held. Procedures
// that any thread may call at any thread level, such as those for info objects, take an ordinary std::mutex instead.
#pragma once

#include <atomic>
#include <mutex>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace starling::base {

#if __has_include(<sys/single_threaded.h>)
/// True only if the process has never started a thread.
[[gnu::always_inline]] inline bool single_threaded() { return __libc_single_threaded; }
#else
// The flag came with glibc 2.32. A build for an older one still uses it on a machine that has it.
[[gnu::weak]] extern char single_threaded_flag asm("__libc_single_threaded");
[[gnu::always_inline]] inline bool single_threaded() { return &single_threaded_flag && single_threaded_flag; }
#endif

[[gnu::visibility("hidden")]] inline constinit std::atomic<bool> threads_allowed = false;

/// Enables locking for the rest of the process's life. No other thread may be communicating yet.
inline void allow_threads() { threads_allowed.store(true, std::memory_order_relaxed); }

/// Whether another thread could be in the library at this moment.
[[gnu::always_inline]] inline bool concurrent() {
  return __builtin_expect(threads_allowed.load(std::memory_order_relaxed), false) && !single_threaded();
}

/// Changes a counter that only this process writes. Without threads that takes no locked instruction.
template <typename Number>
[[gnu::always_inline]] inline void add_to(std::atomic<Number>& counter, int change) {
  if (concurrent()) {
    counter.fetch_add(change, std::memory_order_release);
  } else {
    counter.store(counter.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }
}

/// The pause instruction for spin-waits, which lets the core's other hardware thread run.
inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Spins before it blocks, because most locks are held for less time than it takes to go to sleep.
template <typename Mutex>
[[gnu::noinline]] void spin_then_lock(Mutex& mutex) {
  constexpr int tries = 64;
  for (int turn = 0; turn < tries; ++turn, cpu_relax()) {
    if (mutex.try_lock()) return;
  }
  mutex.lock();
}

/// A lock guard that takes the mutex only if `needed` is true.
template <typename Mutex>
class [[nodiscard]] Lock {
 public:
  [[gnu::always_inline]] explicit Lock(Mutex& mutex, bool needed = concurrent()) : held_(needed ? &mutex : nullptr) {
    if (held_) spin_then_lock(mutex);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  [[gnu::always_inline]] ~Lock() {
    if (held_) held_->unlock();
  }

 private:
  Mutex* held_;
};

}  // namespace starling::base
