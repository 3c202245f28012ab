// Cancelling a send. The sender asks the receiver to drop the message, which it does unless a receive has matched it.
//
// An eager frame has no room for an identifier, and its send is complete at once. So both ends count the messages that
// pass from one to the other, and a cancellation says how many have followed the one that it means.
#pragma once

#include "pt2pt/communicator.hpp"
#include "pt2pt/peers/peer.hpp"

namespace starling::pt2pt {

/// The part of a send's request that cancels it. The peer's lock guards it.
class CancellableSend {
 public:
  // The handlers of the frames.
  static void on_cancel_send(Peer& peer, const Envelope& envelope, const Cancellation& cancellation);
  static void on_answer(Peer& peer, TransferId id, bool succeeded);

  /// The peer has ended, and will answer no cancellation.
  static void abandon_all(Peer& peer);

 protected:
  ~CancellableSend() = default;

  /// Returns false if there is nothing to cancel. Otherwise the request must last until `cancellation_answered`.
  [[nodiscard]] bool request_cancellation(Peer& peer, const Envelope& envelope);

  MessageNumber unmatched_ = no_message;  ///< The message's number, for as long as it may be unmatched.

 private:
  virtual void cancellation_answered(bool succeeded) = 0;
};

/// The request of a send that is complete as soon as it has started, because its message has left or is buffered. The
/// user can still cancel it.
class CompletedSend : public Request, private CancellableSend {
 public:
  CompletedSend(PointToPointComm& comm, Peer& peer, int tag, MessageNumber number)
      : Request(&comm, State::complete), peer_(&peer), tag_and_flags_{tag} {
    unmatched_ = number;
  }

  void cancel() override;

 protected:
  /// Makes a persistent request. With no peer, it has nothing to send.
  CompletedSend(PointToPointComm& comm, Peer* peer, TagAndFlags tag_and_flags)
      : Request(&comm, State::inactive), peer_(peer), tag_and_flags_(tag_and_flags) {}

  [[nodiscard]] Peer* peer() const { return peer_; }
  [[nodiscard]] Envelope envelope() const { return communicator_of(*this)->envelope(tag_and_flags_); }

  using CancellableSend::unmatched_;

 private:
  void cancellation_answered(bool succeeded) override;

  Peer* peer_;
  TagAndFlags tag_and_flags_;
};

}  // namespace starling::pt2pt
