#include "rma/window_lock.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "rma/host_lock.hpp"

namespace starling::rma {

WindowLock::WindowLock(int ranks, int target) : ranks_(ranks), target_(target) {
  std::ranges::uninitialized_default_construct(entries());
}

bool WindowLock::request(const LockRequest& request, HostLock* host) {
  {
    const auto held = guard();
    if (request.mode != LockMode::exclusive || revoked_ || !host) return add(request);
  }
  return host->revoke_and_request(*this, request);
}

void WindowLock::release(int rank, WakeList& to_wake) {
  const auto held = guard();
  remove(rank, to_wake);
}

void WindowLock::forget(int rank, int caller, WakeList& to_wake) {
  const auto held = guard();
  Entry& entry = entries()[rank];
  if (entry.state == State::idle || (entry.through_target && caller != target_)) return;
  entry.state.store(State::idle, std::memory_order_relaxed);
  rebuild(to_wake);
}

std::lock_guard<Spinlock> WindowLock::guard() {
  if (spinlock_.lock_or_take_over()) [[unlikely]] {
    WakeList granted;  // Each of these has yet to call `forget` for the dead rank, and will then see its grant.
    rebuild(granted);
  }
  return {spinlock_, std::adopt_lock};
}

void WindowLock::rebuild(WakeList& to_wake) {
  exclusive_ = false;
  holders_ = exclusive_requests_ = 0;
  first_queued_ = first_unqueued_ = none;

  std::vector<int> waiters;
  for (int other = 0; other < ranks_; ++other) {
    Entry& entry = entries()[other];
    if (entry.state == State::idle) continue;
    if (entry.mode == LockMode::exclusive) ++exclusive_requests_;
    entry.state == State::waits ? waiters.push_back(other) : grant(entry);
  }
  // Tickets wrap, so they are compared by their distance from the next one.
  std::ranges::sort(waiters, {}, [this](int waiter) { return entries()[waiter].ticket - next_ticket_; });
  for (const int waiter : waiters) link(waiter);
  hand_over(to_wake);
}

bool WindowLock::add(const LockRequest& request) {
  Entry& entry = entries()[request.rank];
  entry.mode = request.mode;
  entry.through_target = request.through_target;
  if (request.mode == LockMode::exclusive) ++exclusive_requests_;
  if (admits(request.mode) && (first_queued_ == none || request.mode == LockMode::shared_with_other_locks)) {
    grant(entry);
    return true;
  }
  entry.ticket = next_ticket_++;
  entry.state.store(State::waits, std::memory_order_release);  // Whoever recovers the lock finds the entry complete.
  link(request.rank);
  return false;
}

void WindowLock::remove(int rank, WakeList& to_wake) {
  Entry& entry = entries()[rank];
  entry.state.store(State::idle, std::memory_order_relaxed);
  if (std::exchange(exclusive_, false)) --exclusive_requests_;
  if (--holders_ == 0) hand_over(to_wake);
}

void WindowLock::link(int rank) {
  Entry& entry = entries()[rank];
  if (entry.mode == LockMode::shared_with_other_locks) {
    entry.next = std::exchange(first_unqueued_, rank);
    return;
  }
  entry.next = none;
  (first_queued_ == none ? first_queued_ : entries()[last_queued_].next) = rank;
  last_queued_ = rank;
}

void WindowLock::grant(Entry& entry) {
  exclusive_ = entry.mode == LockMode::exclusive;
  ++holders_;
  entry.state.store(State::holds, std::memory_order_release);  // The new holder sees what earlier ones have stored.
}

void WindowLock::hand_over(WakeList& to_wake) {
  for (int* first : {&first_unqueued_, &first_queued_}) {
    while (*first != none && admits(entries()[*first].mode)) {
      const int rank = std::exchange(*first, entries()[*first].next);
      to_wake.push_back(waiter_for(rank));
      grant(entries()[rank]);
    }
  }
}

}  // namespace starling::rma
