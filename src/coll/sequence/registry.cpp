#include "coll/sequence/registry.hpp"

#include "base/lock.hpp"
#include "base/singleton.hpp"

namespace starling::coll {

CollectiveRegistry& CollectiveRegistry::instance() { return base::singleton<CollectiveRegistry>(); }

CollectiveRegistry::SequenceIterator CollectiveRegistry::open(const pt2pt::PointToPointComm& comm) {
  const base::Lock lock(mutex_);
  return open_.emplace(open_.begin(), comm, segment_pool_);
}

void CollectiveRegistry::close(SequenceIterator sequence) {
  const base::Lock lock(mutex_);
  // The library's own communicators, which have no handle, may use the same context one after another. An old sequence
  // would take its successor's messages for mismatches.
  const bool keep = sequence->comm()->handle() != 0;
  sequence->close();
  if (!keep) {
    open_.erase(sequence);
    return;
  }
  closed_.splice(closed_.end(), open_, sequence);
  if (closed_.size() > most_closed) closed_.pop_front();
}

void CollectiveRegistry::check_for_mismatches() {
  const base::Lock lock(mutex_);
  for (std::list<CollectiveSequence>* sequences : {&open_, &closed_}) {
    for (CollectiveSequence& sequence : *sequences) sequence.check_for_mismatches();
  }
}

void CollectiveRegistry::on_process_ended(job::Process /*process*/, job::Fate fate) {
  if (fate != job::Fate::failed || in_grace_period_.exchange(true)) return;
  end_of_grace_period_ = base::Clock::now() + grace_period;
  schedule_when_ready();
}

bool CollectiveRegistry::ready(bool about_to_sleep) {
  return about_to_sleep || base::Clock::now() >= end_of_grace_period_;
}

void CollectiveRegistry::resume() {
  in_grace_period_ = false;
  bool any = false;
  {
    const base::Lock lock(mutex_);
    for (CollectiveSequence& sequence : open_) any |= sequence.revoke_if_member_failed();
  }
  if (any) pt2pt::end_faulty_transfers();
}

void check_for_mismatches() { CollectiveRegistry::instance().check_for_mismatches(); }

}  // namespace starling::coll
