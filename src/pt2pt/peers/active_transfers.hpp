// Everything that is under way with one peer and waits for something from it: rendezvous in both directions,
// synchronous sends, cancellations, direct writes and reads, and pings. The peer's lock guards it.
#pragma once

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "pt2pt/matching/index.hpp"
#include "pt2pt/peers/id_table.hpp"
#include "pt2pt/protocols/unanswered_cts.hpp"

namespace starling::pt2pt {

class CancellableSend;
class Receive;
class Send;

class ActiveTransfers {
 public:
  /// The bytes that may follow RTSs until the peer next answers one (habits/halo-32KiB). More gains little, and could
  /// fill the ring, so that later messages had to wait for this process's next call.
  static constexpr Bytes most_in_first_fragments = 128 * 1024;

  /// The sends that have sent an RTS and still have bytes to account for.
  [[nodiscard]] IdTable<Send>& sends() { return sends_; }

  /// The synchronous sends whose message was eager and has not been acknowledged, by MessageNumber.
  [[nodiscard]] Index<Send>& unacknowledged_sends() { return unacknowledged_sends_; }

  [[nodiscard]] bool has_sends() const { return !sends_.empty() || !unacknowledged_sends_.empty(); }

  /// The receives that have matched an RTS and still have bytes to account for.
  [[nodiscard]] IdTable<Receive>& receives() { return receives_; }

  /// The sends whose cancellation the peer has yet to answer.
  [[nodiscard]] IdTable<CancellableSend>& cancellations() { return cancellations_; }

  [[nodiscard]] UnansweredCts& unanswered_cts() { return unanswered_cts_; }

  // Calls of Link::write and Link::read.
  void rdma_started() { ++rdma_; }
  void rdma_ended() { --rdma_; }
  [[nodiscard]] bool has_rdma() const { return rdma_ > 0; }

  void ping_sent() { ++pings_; }
  void pong_received() {
    if (pings_ == 0) fail(ErrorClass::intern, "a frame answers no ping");
    --pings_;
  }
  [[nodiscard]] bool awaits_pong() const { return pings_ > 0; }

  /// For a peer that has ended, whose link will end no write or read.
  void forget_rdma_and_pings() { rdma_ = pings_ = 0; }

  /// As the sender, records whether the peer's latest answer to an RTS was a `cts_rest`, and so whether first fragments
  /// are likely to be used.
  void predict_first_fragments(bool wanted) { first_fragment_allowance_ = wanted ? most_in_first_fragments : 0; }

  /// Returns how many bytes of a message of this size may follow its RTS.
  [[nodiscard]] Bytes take_first_fragment_allowance(Bytes size) {
    size = std::min(size, first_fragment_allowance_ & ~Bytes{63});  // See FusedReduction::suits.
    first_fragment_allowance_ -= size;
    return size;
  }

  // As the sender: whether the peer reads short runs of device data where they are, which it does if it has the same
  // GPU.
  [[nodiscard]] bool reads_short_runs() const { return reads_short_runs_; }
  void note_short_runs_declined() { reads_short_runs_ = false; }

  // As the receiver: the receive that takes the first fragments of the peer's latest RTS, if any does. Only the thread
  // that reads the transports uses these, so they need no lock.
  void expect_first_fragment(std::optional<TransferId> receive) { first_fragment_receive_ = receive; }
  [[nodiscard]] std::optional<TransferId> first_fragment_receive() const { return first_fragment_receive_; }

 private:
  IdTable<Send> sends_;
  Index<Send> unacknowledged_sends_;
  IdTable<Receive> receives_;
  IdTable<CancellableSend> cancellations_;
  UnansweredCts unanswered_cts_;
  int rdma_ = 0;
  int pings_ = 0;
  bool reads_short_runs_ = true;
  Bytes first_fragment_allowance_ = 0;
  std::optional<TransferId> first_fragment_receive_;
};

}  // namespace starling::pt2pt
