#include "rma/host_lock.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>

namespace starling::rma {
namespace {

using RankSet = std::span<std::uint64_t>;

/// The compiler keeps the stores around this one in order, so a process that dies has made only the earlier ones.
void set_member(RankSet set, int rank, bool member) {
  const std::uint64_t bit = std::uint64_t{1} << rank % 64;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  set[rank / 64] = member ? set[rank / 64] | bit : set[rank / 64] & ~bit;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

/// `visit` may remove the rank that it is given.
void for_each_member(RankSet set, auto visit) {
  for (int first = 0; std::uint64_t word : set) {
    for (; word != 0; word &= word - 1) visit(first + std::countr_zero(word));
    first += 64;
  }
}

}  // namespace

HostLock::HostLock(int ranks) : words_(words_for(ranks)) {
  std::ranges::fill(holders(), 0);
  std::ranges::fill(revoked(), 0);
}

bool HostLock::try_acquire(int rank, const LockOf& lock_of) {
  const std::lock_guard guard(spinlock_);
  bool restored = true;
  for_each_member(revoked(), [&](int target) { restored = restored && try_restore(lock_of(target)); });
  if (restored) set_member(holders(), rank, true);
  return restored;
}

void HostLock::release(int rank, const LockOf& lock_of, WindowLock::WakeList& to_wake) {
  const std::lock_guard guard(spinlock_);
  for_each_member(revoked(), [&](int target) {
    // The rank has no entry only if another has died halfway through a revocation.
    if (WindowLock& lock = lock_of(target); lock.held_by(rank)) lock.release(rank, to_wake);
  });
  set_member(holders(), rank, false);
}

void HostLock::forget(int rank) {
  const std::lock_guard guard(spinlock_);
  set_member(holders(), rank, false);
}

/// The WindowLock's own flag is set last and cleared first. So if a rank dies in between, the next exclusive request
/// comes here and repeats the work.
bool HostLock::revoke_and_request(WindowLock& lock, const LockRequest& request) {
  const std::lock_guard guard(spinlock_);
  const auto region_guard = lock.guard();
  set_member(revoked(), lock.target_, true);
  for_each_member(holders(), [&](int holder) {
    if (!lock.held_by(holder)) lock.add({holder, LockMode::shared_with_other_locks});
  });
  std::atomic_signal_fence(std::memory_order_seq_cst);
  lock.revoked_ = true;
  return lock.add(request);
}

bool HostLock::try_restore(WindowLock& lock) {
  const auto region_guard = lock.guard();
  if (lock.exclusive_requests_ > 0) return false;
  lock.revoked_ = false;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  // Holders still have entries only if the exclusive request that waited for them has died.
  WindowLock::WakeList nobody;
  for_each_member(holders(), [&](int holder) {
    if (lock.held_by(holder)) lock.remove(holder, nobody);
  });
  set_member(revoked(), lock.target_, false);
  return true;
}

}  // namespace starling::rma
