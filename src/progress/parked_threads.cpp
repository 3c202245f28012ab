#include "progress/parked_threads.hpp"

#include <utility>

#include "progress/wait.hpp"

namespace starling::progress {

std::optional<ThreadPlace> ThreadPlace::of_this_thread() {
  if (on_progress_thread) return std::nullopt;
  return ThreadPlace{base::current_call_site(), base::current_stack()};
}

bool ParkedThreads::park(const Waiter& waiter, const std::optional<ThreadPlace>& place) {
  std::unique_lock lock(mutex_);
  if (!std::exchange(has_sleeper_, true)) return false;
  // The sleeper has not evaluated this condition, and will not until the next change.
  if (waiter.done()) return true;
  Parked self{waiter, place};
  parked_.push_back(&self);
  self.woken.wait(lock, [&] { return self.state != Parked::State::parked; });
  return self.state == Parked::State::condition_held;
}

void ParkedThreads::release_ready() {
  const std::lock_guard lock(mutex_);
  parked_.remove_if([](Parked* thread) {
    if (!thread->waiter.done()) return false;
    thread->state = Parked::State::condition_held;
    thread->woken.notify_one();
    return true;
  });
}

void ParkedThreads::hand_over() {
  const std::lock_guard lock(mutex_);
  has_sleeper_ = !parked_.empty();
  if (!has_sleeper_) return;
  Parked& next = *parked_.front();
  parked_.pop_front();
  next.state = Parked::State::sleeper;
  next.woken.notify_one();
}

}  // namespace starling::progress
