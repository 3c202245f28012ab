// One lock that stands for shared locks on all the regions of a window on one host, so that MPI_Win_lock_all need not
// touch their WindowLocks. It lies in the shared heap, and nobody ever waits for it.
//
// It is a reader-biased lock. The first exclusive request for a region revokes the bias of that region's WindowLock,
// which makes every holder of this lock an ordinary shared holder of that one. Later exclusive requests do not come
// here. This lock is granted only if every revoked bias can be restored, which takes a region that has no exclusive
// request. So a WindowLock either has its bias, or has an entry for each holder of this lock.
//
// This lock's spinlock is taken before any WindowLock's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "rma/window_lock.hpp"

namespace starling::rma {

class alignas(64) HostLock {
 public:
  /// A HostLock is followed in memory by two sets of the window's ranks.
  static std::size_t size_for(int ranks) { return sizeof(HostLock) + 2 * words_for(ranks) * sizeof(std::uint64_t); }
  explicit HostLock(int ranks);

  /// Gives the WindowLock of a rank on this host.
  using LockOf = std::function<WindowLock&(int rank)>;

  /// Returns false if some region has an exclusive request. The caller must then take the WindowLocks one by one.
  [[nodiscard]] bool try_acquire(int rank, const LockOf& lock_of);
  void release(int rank, const LockOf& lock_of, WindowLock::WakeList& to_wake);

  /// Call this before WindowLock::forget for the host's locks, since until then a revocation may give the rank an
  /// entry.
  void forget(int rank);

 private:
  friend class WindowLock;

  static std::size_t words_for(int ranks) { return (ranks + 63) / 64; }
  std::span<std::uint64_t> holders() { return {reinterpret_cast<std::uint64_t*>(this + 1), words_}; }
  std::span<std::uint64_t> revoked() { return {holders().data() + words_, words_}; }

  bool revoke_and_request(WindowLock& lock, const LockRequest& request);
  bool try_restore(WindowLock& lock);

  const std::size_t words_;
  Spinlock spinlock_;  ///< Guards the two sets.
};

}  // namespace starling::rma
