// How several threads wait at once.
//
// A thread that is still in its backoff watches its own condition, and so needs no notice of changes.
//
// Only one thread sleeps on the transports. This sleeper is the first thread to finish its backoff, and it keeps the
// role until its own wait ends. Later threads park on a condition variable, and the sleeper evaluates their conditions
// for them. So a thread is woken only when it can go on, or to become the sleeper in its turn.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>

#include "base/call_site.hpp"
#include "base/stack.hpp"
#include "transport/shm/ring.hpp"

namespace starling::progress {

class Waiter;

/// Only a thread itself can read its stack, so it does that before it parks, in case a report needs it.
struct ThreadPlace {
  base::CallSite site;
  base::Stack stack;

  /// Returns nothing for the library's own thread.
  static std::optional<ThreadPlace> of_this_thread();
};

class ParkedThreads {
 public:
  /// Records a change that some thread may be waiting for. Returns true if the caller must wake the sleeper, which it
  /// need not do for a second change. So while there is no sleeper, this writes nothing that the threads share.
  [[nodiscard]] bool note_change() {
    // Either the sleeper's next evaluation sees the change, or this sees that the sleeper has cleared the flag.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (changed()) return false;
    changed_.store(true, std::memory_order_relaxed);
    return true;
  }

  /// Blocks while another thread is the sleeper. Returns true if the waiter's condition has held, and false if the
  /// calling thread has become the sleeper.
  [[nodiscard]] bool park(const Waiter& waiter, const std::optional<ThreadPlace>& place);

  // Only the sleeper calls the rest.

  /// Call this before evaluating the conditions. Any change that the evaluation misses then makes `changed` true.
  void forget_changes() {
    changed_.store(false, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_seq_cst);  // Pairs with the fence in note_change.
  }
  [[nodiscard]] bool changed() const { return changed_.load(std::memory_order_relaxed); }

  /// Wakes the threads whose conditions hold.
  void release_ready();

  /// Passes the sleeper's role to the thread that has been parked longest, if there is one.
  void hand_over();

  /// Calls `visit(waiter, place)` for each parked thread.
  void for_each(auto visit) {
    const std::lock_guard lock(mutex_);
    for (const Parked* thread : parked_) visit(thread->waiter, thread->place);
  }

 private:
  struct Parked {
    enum class State : std::uint8_t { parked, condition_held, sleeper };

    const Waiter& waiter;
    const std::optional<ThreadPlace>& place;
    std::condition_variable woken{};
    State state = State::parked;
  };

  alignas(transport::shm::contention_distance) std::atomic<bool> changed_ = true;

  /// Guards what follows, and is held while a parked thread's condition is evaluated.
  alignas(transport::shm::contention_distance) std::mutex mutex_;
  bool has_sleeper_ = false;
  std::list<Parked*> parked_;
};

}  // namespace starling::progress
