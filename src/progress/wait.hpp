// Waiting. Every blocking call waits in `wait_until`, which runs the progress loop until a condition holds. While
// nothing happens it backs off (backoff.hpp): it spins for about 30 microseconds, yields for 2 ms, and then sleeps on
// the transports. parked_threads.hpp says how several threads share the sleep.
//
// A fast path may first take the earliest steps of the same backoff without the progress loop, in `spin_wait`. Most
// waits for a short message or a shared-memory collective end there, and need no request.
#pragma once

#include <cstdint>

#include "base/lock.hpp"
#include "progress/backoff.hpp"
#include "progress/engine.hpp"
#include "progress/wait_timer.hpp"

namespace starling::progress {

void notify_threads();

/// Must follow any change outside the progress loop that another thread may be waiting for. Locks may be held.
inline void notify() {
  if (base::concurrent()) notify_threads();
}

/// While one exists, the on-node peers can see that this thread is going to make progress. They then leave it to
/// deliver the data for which they have sent a CTS, and read it themselves only rather than go to sleep
/// (pingpong-32MiB).
class BlockingCall {
 public:
  BlockingCall() { base::add_to(count_, +1); }
  BlockingCall(const BlockingCall&) = delete;
  BlockingCall& operator=(const BlockingCall&) = delete;
  ~BlockingCall() { base::add_to(count_, -1); }

 private:
  std::atomic<std::uint32_t>& count_ = engine().transports().shared_memory().threads_in_blocking_calls();
};

/// One thread's wait. Use it through `wait_until`.
class Waiter {
 public:
  template <typename Condition>
  Waiter(Condition& done, const auto& describe)
      : condition_(&done),
        evaluate_([](void* condition) -> bool { return (*static_cast<Condition*>(condition))(); }),
        describer_(describe) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() {
    if (is_sleeper_) stop_being_sleeper();
  }

  /// Returns once the condition has held.
  void wait();

  [[nodiscard]] bool done() const { return evaluate_(condition_); }
  [[nodiscard]] const Describer& describer() const { return describer_; }

  /// Whether some thread's condition may have changed since this thread, which is the sleeper, last evaluated it.
  [[nodiscard]] bool notified() const;

 private:
  void wait_among_threads();
  void wait_as_sleeper();
  bool sleep_unless_work();
  void stop_being_sleeper();

  void* condition_;
  bool (*evaluate_)(void* condition);
  Describer describer_;
  Backoff backoff_{engine().oversubscribed()};
  bool is_sleeper_ = false;  ///< Whether this is the thread that sleeps on the transports.
};

/// Makes progress until `done()` returns true. `describe(reasons)` says what the wait is for, if a report needs that.
///
/// Only progress, or a change that is followed by `notify`, may make the condition true. Any thread may call either
/// function, with no lock held, but two threads never do so at once, and neither is called once the condition has held.
template <typename Condition>
void wait_until(Condition done, auto describe) {
  if (!done()) Waiter(done, describe).wait();
}

/// For a wait that the name of the MPI call explains well enough.
template <typename Condition>
void wait_until(Condition done) {
  wait_until(done, [](WaitReasons& /*reasons*/) {});
}

/// Watches one word of shared memory, for a process with a single thread in MPI. Returns true once `ready()` does, and
/// false if it is time for `wait_until`.
///
/// The other peers are not served meanwhile. So this gives up at once if the engine has other work, and it never yields
/// the CPU while frames may be waiting or a tool is timing the waits.
[[gnu::always_inline]] inline bool spin_wait(auto ready) {
  if (ready()) return true;
  ProgressEngine& progress = engine();
  if (!progress.has_no_queued_work()) return false;
  // The spinning has a loop of its own, because any other branch in it shows in the latency (pingpong-8B).
  if (!progress.oversubscribed()) [[likely]] {
    for (unsigned step = 0; step < Backoff::brief_spins; ++step) {
      base::cpu_relax();
      if (ready()) return true;
    }
    return false;
  }
  for (unsigned step = 0; step < Backoff::untimed_yields; ++step) {
    if (WaitTimer::wanted() || progress.transports().may_have_frames()) break;
    ::sched_yield();
    if (ready()) return true;
  }
  return false;
}

}  // namespace starling::progress
