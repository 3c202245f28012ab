// A communicator's collective sequence. It numbers the communicator's collective calls, which gives them their tags,
// and remembers the last few, so that other ranks' messages can be checked against them.
//
// A message that a collective receives is checked at once. A message that nothing receives, as when two ranks each take
// themselves for the root, is checked at the communicator's next collective, when the rank is blocked, and when it
// finalises. Ranks that disagree cannot be brought back into step, so a mismatch ends the job whatever the error
// handler.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "coll/sequence/call_identity.hpp"
#include "coll/shm/segment_manager.hpp"
#include "pt2pt/communicator.hpp"
#include "pt2pt/matching/matcher.hpp"

namespace starling::coll {

class CollectiveSequence {
 public:
  struct RecordedCall {
    int tag = -1;
    pt2pt::HeaderFlags flags;
  };

  /// Only CollectiveRegistry makes and closes sequences.
  CollectiveSequence(const pt2pt::PointToPointComm& comm, SegmentPool& segment_pool);
  void close();

  /// Null once the sequence is closed.
  [[nodiscard]] const pt2pt::PointToPointComm* comm() const { return comm_; }

  /// Collectives have a context of their own, so that no user's receive can match their messages.
  [[nodiscard]] pt2pt::Matcher& matcher() const { return *matcher_; }

  /// Records a new call and returns its tag. Each form has its own counter, so that however many blocking collectives
  /// go by, the counter never wraps round to the tag of a call that is still pending or may be started again.
  int enter(CollectiveForm form, CallIdentity identity) {
    const auto lock = matcher_->lock();
    const std::uint32_t number = calls_[static_cast<int>(form)]++ % (1U << call_number_bits);
    const int tag = static_cast<int>(form) << call_number_bits | static_cast<int>(number);
    if (const pt2pt::UnexpectedMessage* oldest = matcher_->oldest_unexpected()) compare(*oldest);
    recent_[index_of(tag)] = {tag, identity.flags()};
    return tag;
  }

  /// Revokes the collectives' context if a member has failed, since no later call can complete on every rank. Returns
  /// true if that is news, and the caller must then call pt2pt::end_faulty_transfers.
  [[nodiscard]] bool revoke_if_member_failed();

  /// The error of a call that begins now, if a fault rules it out. The caller holds no lock.
  [[nodiscard]] const base::Error* fault();

  [[nodiscard]] SegmentManager& segment_manager() { return segment_manager_; }

  /// Ends the job. If the two calls are equal, the mismatch is that only one had little enough data for the segment.
  [[noreturn, gnu::cold]] void report_mismatch(job::Process other, RecordedCall theirs, RecordedCall own) const;

  /// Checks every unexpected message, and every post in the segment since its last barrier, against this rank's recent
  /// calls.
  void check_for_mismatches();

 private:
  static constexpr unsigned form_count = 4;
  static constexpr unsigned remembered_calls = 8;  ///< This many of each form are remembered.

  static unsigned index_of(unsigned tag) {
    return (tag >> call_number_bits) % form_count * remembered_calls + tag % remembered_calls;
  }

  void compare(job::Process other, RecordedCall theirs) const {
    const RecordedCall& own = recent_[index_of(theirs.tag)];
    if (own.tag == theirs.tag && own.flags.detail() != theirs.flags.detail() && !is_broken())
      report_mismatch(other, theirs, own);
  }

  /// Ranks that have met a fault in different calls go different ways, which is no mistake.
  [[nodiscard]] bool is_broken() const { return matcher_->revocation() || (comm_ && comm_->has_failed_member()); }

  void compare(const pt2pt::UnexpectedMessage& unexpected) const {
    compare(unexpected.sender, {unexpected.key.tag, unexpected.flags});
  }

  Ref<pt2pt::Matcher> matcher_;  ///< Its lock guards what follows.
  std::array<std::uint32_t, form_count> calls_{};
  std::array<RecordedCall, form_count * remembered_calls> recent_{};
  const pt2pt::PointToPointComm* comm_;
  SegmentManager segment_manager_;
};

}  // namespace starling::coll
