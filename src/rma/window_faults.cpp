// What a window does when it loses a rank, and how a rank leaves a window that has no working barrier any more.
//
// After a failure the survivors free a window at different times, and one may wait for another outside the window
// meanwhile. So a rank that leaves waits for no call of theirs, but only for their progress:
//
// 1. It completes its own accesses and gives up its locks. From then on it touches no other rank's part of the window.
// 2. It answers every request with a `left` frame, and the origin then treats it as it would a dead rank. That is all
//    that an origin on another host needs. Long transfers that have begun run to their end.
// 3. Its neighbours, which are the ranks on its host, can reach its memory unasked. So it sends each a `left` frame at
//    once, and waits for the acknowledgement, which follows the neighbour's last work request.
//
// The neighbours' own locking still touches this rank's WindowLock and HostLock, and their programs may have pointers
// into the memory that it has allocated. So a closed window stays in the table until every neighbour is lost.
#include <sched.h>

#include "job/job.hpp"
#include "job/rank_report.hpp"
#include "progress/wait.hpp"
#include "progress/wait_reasons.hpp"
#include "rma/window.hpp"
#include "rma/window_table.hpp"

namespace starling::rma {

bool Window::is_neighbour(int rank) const {
  const job::Process process = comm_->group()[rank];
  // Only shared windows are mapped across the simulated hosts of STARLING_TRANSPORT.
  return rank != comm_->rank() &&
         (flavor_ == Flavor::shared || progress::engine().transports().shared_memory().index_of(process));
}

void Window::begin_use() {
  if (!job::tolerates_failures()) return;
  const auto paused = progress::engine().pause_polling();
  in_use_ = true;
  for (int rank = 0; rank < comm_->size() && lost_.any(); ++rank) {
    if (lost_.has(rank)) cut_off(rank);
  }
}

void Window::end_use() {
  const auto paused = progress::engine().pause_polling();
  in_use_ = false;
}

void Window::lose(int rank, Loss loss) {
  if (lost_.add(rank, loss)) cut_off(rank);
  {
    const base::Lock lock(mutex_);
    unacknowledged_.erase(rank);
  }
  neighbours_.erase(rank);
  if (closed_ && neighbours_.empty()) WindowTable::instance().remove(*this);
  progress::notify();
}

/// The rank is lost already, so no access to it can begin.
void Window::cut_off(int rank) {
  while (routes_[rank].direct_accesses > 0) ::sched_yield();
  device_mappings_.forget(comm_->group()[rank]);
  if (WorkQueue* queue = find_queue(rank); queue && queue->has_requests()) errors_.note(rank, lost_.error_for(rank));
  if (OriginChannel* channel = routes_[rank].channel.load()) channel->abandon(lost_.error_for(rank));
  if (!in_use_) return;
  regions_[rank].forbid_inline_access();
  take_locks_from(rank);
}

/// Every rank of a host does this for all the host's locks, so that none depends on another's progress.
void Window::take_locks_from(int rank) {
  if (host_lock_) host_lock_->forget(rank);
  WindowLock::WakeList to_wake;
  for (int target = 0; target < comm_->size(); ++target) {
    if (RegionControl* control = regions_[target].control) control->window_lock.forget(rank, comm_->rank(), to_wake);
  }
  wake(*comm_, to_wake);
  server_.forget(rank);
}

void Window::give_up_locks() {
  const auto paused = progress::engine().pause_polling();
  if (!has_left_) take_locks_from(comm_->rank());
}

void Window::handle_leaving(const RmaHeader& header) {
  const int rank = header.sender;
  if (header.opcode == Opcode::left_ack) {
    const base::Lock lock(mutex_);
    unacknowledged_.erase(rank);
    return;
  }
  lose(rank, Loss::left);
  if (header.detail == 0) return;
  if (WorkQueue* queue = find_queue(rank)) queue->announce_all();
  WindowPeer(*comm_, rank).send({.opcode = Opcode::left_ack});
}

void Window::leave() {
  std::deque<Ref<pt2pt::Transfer>> long_transfers;
  {
    const auto paused = progress::engine().pause_polling();
    if (has_left_.exchange(true)) return;
    in_use_ = may_take_host_lock_ = false;
    for (WindowRegion& region : regions_) region.forbid_inline_access();
    for (int rank = 0; rank < comm_->size(); ++rank) {
      const bool was_present = lost_.add(rank, Loss::left_here);
      if (was_present) cut_off(rank);
      if (!is_neighbour(rank) || lost_.of(rank) == Loss::ended) continue;
      if (was_present) {
        neighbours_.insert(rank);
        const base::Lock lock(mutex_);
        unacknowledged_.insert(rank);
      }
      WindowPeer(*comm_, rank).send({.opcode = Opcode::left, .detail = was_present});
    }
    long_transfers = server_.stop();
  }
  for (const Ref<pt2pt::Transfer>& transfer : long_transfers) transfer->wait();
  progress::wait_until(
      [this] {
        const base::Lock lock(mutex_);
        return unacknowledged_.empty();
      },
      [this](progress::WaitReasons& reasons) {
        const base::Lock lock(mutex_);
        for (const int rank : unacknowledged_) reasons.add(job::format_rank(comm_->group()[rank]));
      });
}

void Window::close() {
  adapters_.reset();
  const auto paused = progress::engine().pause_polling();
  closed_ = true;
  // A rank for which the last collective has failed, though it succeeded here, keeps its memory until it hears this.
  for (int rank = 0; rank < comm_->size() && lost_.any() && !has_left_; ++rank) {
    if (lost_.of(rank) == Loss::left) WindowPeer(*comm_, rank).send({.opcode = Opcode::left});
  }
  heap_pin_.reset();
  if (!neighbours_.empty()) return;
  block_.reset();
  WindowTable::instance().remove(*this);
}

}  // namespace starling::rma
