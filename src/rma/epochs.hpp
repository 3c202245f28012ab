// Which epochs this rank has open on a window. A call that the standard forbids in the current state throws an Error of
// class rma_sync, and changes nothing. But where a rank is lost, the class for a missing epoch is proc_failed, since
// the call that was to open it may have failed.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/lock.hpp"
#include "rma/lost_ranks.hpp"
#include "rma/window_lock.hpp"

namespace starling::rma {

class Epochs {
 public:
  Epochs(int ranks, const LostRanks& lost) : lost_(lost), targets_(ranks, AccessState::closed) {}

  /// Checks that an epoch allows access to the target. Under MPI_Win_lock_all, which locks lazily, it returns the mode
  /// in which the origin must lock the target unless it has already done so.
  [[gnu::always_inline]] std::optional<LockMode> check_access(int target) {
    const base::Lock lock(mutex_);
    if (all_ == AccessState::locked) return LockMode::shared_with_other_locks;
    if (all_ == AccessState::closed && targets_[target] == AccessState::closed) {
      if (fence_ == FenceState::none) refuse_access(target);
      fence_ = FenceState::used;
    }
    return std::nullopt;
  }

  void fence(bool opens);

  void start(std::vector<int> targets);
  /// Returns the targets that were given to `start`.
  std::vector<int> complete();
  void post();
  void require_posted() const;
  void end_exposure();

  /// `asserted` means that the user has promised that nothing conflicts (MPI_MODE_NOCHECK), so no lock is really taken.
  /// `lock` returns true if this process holds other locks, on any window.
  bool lock(int target, bool asserted);
  void lock_all(bool asserted);

  // Each of these two returns true if there is a real lock to release.
  bool unlock(int target);
  bool unlock_all();

  /// Checks that a flush is allowed, of one target or of all.
  [[gnu::always_inline]] void require_locked(std::optional<int> target) const {
    const base::Lock lock(mutex_);
    if (all_ == AccessState::closed && (locks_ == 0 || (target && targets_[*target] == AccessState::closed)))
      refuse_flush(target);
  }

  void require_closed() const;
  void close_all();

  /// A call that was to end an exposure epoch has failed, so its origins may still be at work.
  void note_failed_exposure();
  /// Whether active-target origins may be accessing this rank's memory.
  [[nodiscard]] bool may_be_exposed() const;

  /// Orders what this thread does next after what any thread did before its last call on this object. The origins'
  /// synchronisation already ensures this order, but through other processes, which ThreadSanitizer cannot see.
  void synchronize_with_last_call() const { const base::Lock lock(mutex_); }

  [[nodiscard]] bool holds_lock() const {
    const base::Lock lock(mutex_);
    return all_ != AccessState::closed || locks_ > 0;
  }
  [[nodiscard]] bool holds_all_locks() const {
    const base::Lock lock(mutex_);
    return all_ != AccessState::closed;
  }

 private:
  enum class AccessState : std::uint8_t { closed, open, locked };

  /// A fence opens an epoch only if an access follows it.
  enum class FenceState : std::uint8_t { none, unused, used };

  [[noreturn]] void refuse_access(int target) const;
  [[noreturn]] void refuse_flush(std::optional<int> target) const;
  [[noreturn]] void refuse_missing_epoch(const std::string& sentence) const;
  void require_no_fence() const;
  void require_no_lock() const;
  void require_no_start() const;
  void require_no_post() const;

  const LostRanks& lost_;

  mutable std::mutex mutex_;  ///< Guards what follows.
  FenceState fence_ = FenceState::none;
  AccessState all_ = AccessState::closed;  ///< Set by MPI_Win_lock_all.
  bool posted_ = false;
  bool exposure_failed_ = false;
  int locks_ = 0;
  std::optional<std::vector<int>> started_;
  std::vector<AccessState> targets_;  ///< Set for each target by MPI_Win_lock or MPI_Win_start.
};

}  // namespace starling::rma
