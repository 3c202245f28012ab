#include "rma/epochs.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/error.hpp"

namespace starling::rma {
namespace {

constexpr ErrorClass wrong_sync = ErrorClass::rma_sync;

/// The passive-target epochs that this process has open, on any window.
constinit std::atomic<int> locks_in_process = 0;

}  // namespace

void Epochs::fence(bool opens) {
  const base::Lock lock(mutex_);
  require_no_lock();
  require_no_start();
  require_no_post();
  fence_ = opens ? FenceState::unused : FenceState::none;
}

void Epochs::start(std::vector<int> targets) {
  const base::Lock lock(mutex_);
  require_no_fence();
  require_no_lock();
  require_no_start();
  fence_ = FenceState::none;
  for (const int target : targets) targets_[target] = AccessState::open;
  started_ = std::move(targets);
}

std::vector<int> Epochs::complete() {
  const base::Lock lock(mutex_);
  std::optional<std::vector<int>> targets = std::exchange(started_, std::nullopt);
  if (!targets) refuse_missing_epoch("there is no epoch to complete. Call MPI_Win_start first");
  for (const int target : *targets) targets_[target] = AccessState::closed;
  return *std::move(targets);
}

void Epochs::post() {
  const base::Lock lock(mutex_);
  require_no_fence();
  require_no_post();
  fence_ = FenceState::none;
  posted_ = true;
}

void Epochs::require_posted() const {
  const base::Lock lock(mutex_);
  if (!posted_) refuse_missing_epoch("the window is not exposed. Call MPI_Win_post first");
}

void Epochs::end_exposure() {
  const base::Lock lock(mutex_);
  posted_ = false;
}

bool Epochs::lock(int target, bool asserted) {
  const base::Lock lock(mutex_);
  require_no_fence();
  require_no_start();
  if (all_ != AccessState::closed) require_no_lock();
  if (targets_[target] != AccessState::closed) fail(wrong_sync, "this rank has locked rank {} already", target);
  fence_ = FenceState::none;
  targets_[target] = asserted ? AccessState::open : AccessState::locked;
  ++locks_;
  return locks_in_process++ > 0;
}

void Epochs::lock_all(bool asserted) {
  const base::Lock lock(mutex_);
  require_no_fence();
  require_no_start();
  require_no_lock();
  fence_ = FenceState::none;
  all_ = asserted ? AccessState::open : AccessState::locked;
  ++locks_in_process;
}

bool Epochs::unlock(int target) {
  const base::Lock lock(mutex_);
  if (locks_ == 0 || targets_[target] == AccessState::closed)
    refuse_missing_epoch(base::format("rank {} was not locked by MPI_Win_lock", target));
  --locks_;
  --locks_in_process;
  return std::exchange(targets_[target], AccessState::closed) == AccessState::locked;
}

bool Epochs::unlock_all() {
  const base::Lock lock(mutex_);
  if (all_ == AccessState::closed) refuse_missing_epoch("the window was not locked by MPI_Win_lock_all");
  --locks_in_process;
  return std::exchange(all_, AccessState::closed) == AccessState::locked;
}

void Epochs::require_closed() const {
  const base::Lock lock(mutex_);
  require_no_fence();
  require_no_lock();
  require_no_start();
  require_no_post();
}

void Epochs::close_all() {
  const base::Lock lock(mutex_);
  locks_in_process -= std::exchange(locks_, 0) + (std::exchange(all_, AccessState::closed) != AccessState::closed);
  fence_ = FenceState::none;
  posted_ = exposure_failed_ = false;
  started_.reset();
  std::ranges::fill(targets_, AccessState::closed);
}

void Epochs::note_failed_exposure() {
  const base::Lock lock(mutex_);
  exposure_failed_ = true;
}

bool Epochs::may_be_exposed() const {
  const base::Lock lock(mutex_);
  return fence_ != FenceState::none || posted_ || exposure_failed_;
}

void Epochs::refuse_access(int target) const {
  refuse_missing_epoch(base::format(
      "no epoch gives access to rank {}. Call MPI_Win_fence, MPI_Win_start or MPI_Win_lock first", target));
}

void Epochs::refuse_flush(std::optional<int> target) const {
  refuse_missing_epoch(base::format("{} is not locked. Call MPI_Win_lock or MPI_Win_lock_all first",
                                    target ? base::format("rank {}", *target) : "the window"));
}

void Epochs::refuse_missing_epoch(const std::string& sentence) const {
  lost_.require_all_present();
  throw base::Error(wrong_sync, sentence);
}

void Epochs::require_no_fence() const {
  if (fence_ == FenceState::used)
    fail(wrong_sync, "there have been accesses since the last fence. Call MPI_Win_fence first");
}

void Epochs::require_no_lock() const {
  if (all_ != AccessState::closed) fail(wrong_sync, "the window is locked. Call MPI_Win_unlock_all first");
  if (locks_ > 0) fail(wrong_sync, "this rank holds a lock on the window. Call MPI_Win_unlock first");
}

void Epochs::require_no_start() const {
  if (started_) fail(wrong_sync, "the epoch of MPI_Win_start is open. Call MPI_Win_complete first");
}

void Epochs::require_no_post() const {
  if (posted_) fail(wrong_sync, "the epoch of MPI_Win_post is open. Call MPI_Win_wait first");
}

}  // namespace starling::rma
