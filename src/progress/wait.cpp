#include "progress/wait.hpp"

#include <utility>

#include "progress/wait_observer.hpp"

namespace starling::progress {
namespace {

void observe_work() {
  if (WaitObserver* observer = WaitObserver::current.load(std::memory_order_acquire)) [[unlikely]] {
    observer->after_work();
  }
}

/// Returns `may_sleep`.
bool observe_idling(const Waiter& waiter, bool may_sleep) {
  if (WaitObserver* observer = WaitObserver::current.load(std::memory_order_acquire)) [[unlikely]] {
    observer->after_idling(waiter, may_sleep);
  }
  return may_sleep;
}

}  // namespace

void notify_threads() {
  if (started() && engine().parked_threads().note_change()) engine().transports().shared_memory().notify_self();
}

void Waiter::wait() {
  const WaitTimer timer;
  const BlockingCall blocking;
  observe_work();
  // A user's function may start the process's first thread at any turn.
  while (!base::concurrent()) {
    if (advance() || (observe_idling(*this, backoff_.pause()) && sleep_unless_work())) {
      if (done()) return;
      backoff_.reset();
      observe_work();
    }
  }
  if (std::exchange(is_sleeper_, false)) engine().idle_observer().after_wait();
  wait_among_threads();
}

void Waiter::wait_among_threads() {
  for (; !done(); advance()) {
    if (!observe_idling(*this, backoff_.pause())) continue;
    if (!engine().parked_threads().park(*this, ThreadPlace::of_this_thread())) wait_as_sleeper();
    return;
  }
}

void Waiter::wait_as_sleeper() {
  ParkedThreads& parked = engine().parked_threads();
  is_sleeper_ = true;
  while (true) {
    parked.forget_changes();
    if (done()) return;
    parked.release_ready();
    // The sleeper stays awake while there is traffic, which may be for any thread.
    for (backoff_.reset(); !advance() && !notified();) {
      if (observe_idling(*this, backoff_.pause()) && sleep_unless_work()) break;
    }
  }
}

bool Waiter::notified() const { return base::concurrent() && engine().parked_threads().changed(); }

/// Returns true, without having slept, if the condition may have changed.
bool Waiter::sleep_unless_work() try {
  is_sleeper_ = true;
  transport::Transports& transports = engine().transports();
  transports.shared_memory().announce_sleep();
  IdleObserver::SleepLimit limit{};
  if (!advance(Effort::before_sleep) && !notified()) limit = engine().idle_observer().before_sleep(*this);
  if (limit.time.count() > 0) transports.sleep(limit.descriptor, limit.time);
  transports.shared_memory().end_sleep();
  if (limit.time.count() > 0) observe_idling(*this, false);
  return limit.time.count() == 0;
} catch (...) {
  abort_on_exception();
}

void Waiter::stop_being_sleeper() {
  engine().idle_observer().after_wait();
  engine().parked_threads().hand_over();
}

}  // namespace starling::progress
