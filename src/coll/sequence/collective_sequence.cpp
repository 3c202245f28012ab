#include "coll/sequence/collective_sequence.hpp"

#include "base/call_site.hpp"
#include "base/text.hpp"
#include "job/job.hpp"
#include "job/rank_report.hpp"
#include "pt2pt/engine.hpp"

namespace starling::coll {

CollectiveSequence::CollectiveSequence(const pt2pt::PointToPointComm& comm, SegmentPool& segment_pool)
    : matcher_(pt2pt::engine().matchers().of(comm.context().derive(0).key())),
      comm_(&comm),
      segment_manager_(segment_pool) {
  matcher_->follow(comm.matcher());
}

bool CollectiveSequence::revoke_if_member_failed() {
  const std::optional<job::Process> failed = comm_ ? comm_->first_failed_member() : std::nullopt;
  if (!failed) return false;
  const bool is_news = matcher_->revoke(pt2pt::proc_failed(*failed));
  segment_manager_.unpin_if_idle();
  return is_news;
}

const base::Error* CollectiveSequence::fault() {
  if (comm_->revoked()) return comm_->matcher().revocation();
  if (!matcher_->revocation() && revoke_if_member_failed()) pt2pt::end_faulty_transfers();
  return matcher_->revocation();
}

void CollectiveSequence::close() {
  if (progress::has_faults()) static_cast<void>(revoke_if_member_failed());  // No transfer is under way.
  segment_manager_.release();
  comm_ = nullptr;
}

void CollectiveSequence::report_mismatch(job::Process other, RecordedCall theirs, RecordedCall own) const {
  const bool same_call = theirs.tag == own.tag && theirs.flags.detail() == own.flags.detail();
  if (same_call && (theirs.flags.traffic_class() == pt2pt::TrafficClass::precheck ||
                    own.flags.traffic_class() == pt2pt::TrafficClass::precheck)) {
    job::abort(1, "STARLING_CHECK must be the same on every rank");
  }
  const auto describe = [&](RecordedCall call) {
    const std::string name = CallIdentity::describe(call.flags, call.tag);
    const bool out_of_step = theirs.tag != own.tag && theirs.tag >> call_number_bits == own.tag >> call_number_bits;
    return out_of_step ? base::format("{} as collective number {}", name, call.tag % (1 << call_number_bits) + 1)
                       : name;
  };
  const std::string reason = base::format(
      "mismatched collectives on {}: {} called {}, but rank {} called {}. Every rank must make the same collective "
      "calls in the same order. This was found in {}",
      comm_ ? comm_->title() : "a communicator that has been freed", job::strip_markup(job::format_rank(other)),
      describe(theirs), job::current().rank, same_call ? "it with another amount of data" : describe(own),
      base::describe(base::current_call_site()));
  job::abort(1, reason);
}

void CollectiveSequence::check_for_mismatches() {
  if (is_broken()) return;
  const auto held = matcher_->lock();
  matcher_->for_each_unexpected([&](const pt2pt::UnexpectedMessage& unexpected) { compare(unexpected); });
  segment_manager_.for_each_post([&](job::Process other, const CallSummary& call) {
    const RecordedCall theirs{call.tag, call.flags};
    compare(other, theirs);
    if (call.tag == segment_manager_.last_too_long() && call.tag == recent_[index_of(call.tag)].tag) {
      report_mismatch(other, theirs, theirs);
    }
  });
}

}  // namespace starling::coll
