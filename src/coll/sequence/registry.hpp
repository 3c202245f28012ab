// The process-wide state of the collectives: every communicator's collective sequence, and the pool of shared-memory
// segments.
//
// The one registry is made on first use. It is never destroyed, because a program may free a communicator or a
// persistent request from its own exit handlers and destructors.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <list>
#include <mutex>

#include "base/clock.hpp"
#include "coll/sequence/collective_sequence.hpp"
#include "coll/shm/segment_pool.hpp"
#include "progress/task.hpp"
#include "pt2pt/communicator.hpp"
#include "pt2pt/faults.hpp"

namespace starling::coll {

class CollectiveRegistry final : private pt2pt::FaultListener, private progress::ProgressHook {
 public:
  using SequenceIterator = std::list<CollectiveSequence>::iterator;

  CollectiveRegistry() { pt2pt::faults().add_listener(*this); }
  static CollectiveRegistry& instance();

  /// Makes a communicator's sequence. The communicator must call `close` before it is destroyed.
  SequenceIterator open(const pt2pt::PointToPointComm& comm);

  /// A message may still arrive for a communicator that the user has freed, so the sequences of the last few such
  /// communicators are kept for the mismatch check.
  void close(SequenceIterator sequence);

  /// Runs CollectiveSequence::check_for_mismatches on every sequence.
  void check_for_mismatches();

  [[nodiscard]] SegmentPool& segment_pool() { return segment_pool_; }

 private:
  static constexpr std::size_t most_closed = 16;

  /// A rank may die having done its part of a collective that the others have yet to finish. So pending calls get this
  /// long before they fail, unless the process has nothing left to do but to sleep.
  static constexpr std::chrono::milliseconds grace_period{2};

  void on_process_ended(job::Process process, job::Fate fate) override;
  [[nodiscard]] bool ready(bool about_to_sleep) override;
  void resume() override;

  std::atomic<bool> in_grace_period_ = false;
  base::Clock::time_point end_of_grace_period_;
  SegmentPool segment_pool_;

  std::mutex mutex_;  ///< Guards what follows. It is taken before any matcher's lock.
  std::list<CollectiveSequence> open_;
  std::list<CollectiveSequence> closed_;  ///< Oldest first.
};

/// Ends the job if some other rank is known to be in a collective that differs from this rank's, on any communicator.
/// It is to be called when this rank is blocked and when it finalises, with no lock held.
void check_for_mismatches();

}  // namespace starling::coll
