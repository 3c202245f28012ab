// The lock that MPI_Win_lock takes on one rank's region of a window. It lies in the shared heap, so on-node ranks use
// it directly, and the target uses it on behalf of all other origins.
//
// Requests are granted in order, so an origin that polls under the lock starves nobody. Whoever releases the lock hands
// it to the first waiter, or to a run of shared waiters, and wakes only those. But with such a queue alone, two origins
// that each hold a shared lock and want the other's could wait for ever behind exclusive requests. So a shared request
// whose origin may hold other locks (`shared_with_other_locks`) does not queue, and waits only for an exclusive holder.
//
// Each rank has an entry, whose state changes with one store. The counts and lists can be rebuilt from the entries, so
// the lock can be recovered whatever instruction a rank dies at.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "rma/spinlock.hpp"

namespace starling::rma {

class HostLock;

enum class LockMode : std::uint8_t { exclusive, shared, shared_with_other_locks };

/// A rank has at most one request for each lock.
struct LockRequest {
  int rank;
  LockMode mode;
  bool through_target = false;  ///< The target waits on the origin's behalf, and so is the one to wake.
};

class alignas(64) WindowLock {
 public:
  /// A WindowLock is followed in memory by the entries of the window's ranks.
  static std::size_t size_for(int ranks) { return sizeof(WindowLock) + ranks * sizeof(Entry); }
  WindowLock(int ranks, int target);

  /// The ranks that the caller must wake, because their requests have been granted.
  using WakeList = std::vector<int>;

  /// Returns true if the request is granted at once. Otherwise some later call grants it. `host` is the HostLock that
  /// covers this lock, and may be null if no rank takes that.
  bool request(const LockRequest& request, HostLock* host);
  [[nodiscard]] bool held_by(int rank) { return entries()[rank].state.load(std::memory_order_acquire) == State::holds; }
  void release(int rank, WakeList& to_wake);

  /// Removes the request of a rank that will not release it, granted or not. Only the target can remove one that it has
  /// made on the rank's behalf, and `caller` is the rank that asks. A dead rank may have granted a request without
  /// waking its origin, so every waiter must look again when it learns of a death.
  void forget(int rank, int caller, WakeList& to_wake);

 private:
  friend class HostLock;

  enum class State : std::uint8_t { idle, waits, holds };
  static constexpr int none = -1;

  struct Entry {
    std::atomic<State> state = State::idle;
    LockMode mode = LockMode::shared;
    bool through_target = false;
    int next = none;           ///< The next waiter in this one's list.
    std::uint32_t ticket = 0;  ///< Gives the order of the waiters when the lists are rebuilt.
  };

  std::span<Entry> entries() { return {reinterpret_cast<Entry*>(this + 1), static_cast<std::size_t>(ranks_)}; }

  /// Takes the spinlock, and repairs the lock if the last holder died with it.
  [[nodiscard]] std::lock_guard<Spinlock> guard();

  // The caller of these holds the spinlock.
  void rebuild(WakeList& to_wake);
  bool add(const LockRequest& request);
  void remove(int rank, WakeList& to_wake);
  void link(int rank);
  [[nodiscard]] bool admits(LockMode mode) const { return mode == LockMode::exclusive ? holders_ == 0 : !exclusive_; }
  void grant(Entry& entry);
  void hand_over(WakeList& to_wake);
  [[nodiscard]] int waiter_for(int rank) { return entries()[rank].through_target ? target_ : rank; }

  const int ranks_;
  const int target_;

  Spinlock spinlock_;  ///< Guards what follows, and the entries.
  bool exclusive_ = false;
  bool revoked_ = false;  ///< See HostLock.
  int holders_ = 0;
  int exclusive_requests_ = 0;  ///< Those that wait, and the one that has been granted.
  std::uint32_t next_ticket_ = 0;
  int first_queued_ = none;
  int last_queued_ = none;
  int first_unqueued_ = none;
};

}  // namespace starling::rma
