// Cancelling a send: the receiver is asked to drop the message, which it does unless a receive has matched it.
//
// An eager message has no room for a name, and its send is complete at once. So both ends count the messages that pass
// from one to the other, and a retraction says how many came after the one that it means.
#pragma once

#include "message/peer.hpp"
#include "message/request.hpp"
#include "message/scope.hpp"

namespace starling::message {

/// A request for a send. The peer's lock guards this part of it.
class Retractable {
 public:
  // The frames.
  static void on_retract(job::Process sender, const Envelope& envelope, const Retraction& retraction);
  static void on_answer(Peer& peer, Ticket ticket, bool dropped);

 protected:
  ~Retractable() = default;

  /// False if there is nothing to retract. Otherwise this must last until it has been `answered`.
  [[nodiscard]] bool retract(Peer& peer, const Envelope& envelope);

  MessageNumber unconfirmed_ = no_message;  ///< The message, for as long as it may be unmatched.

 private:
  virtual void answered(bool dropped) = 0;
};

/// A send that is complete as soon as it has started, whatever has become of its message.
class DetachedSend : public Request, private Retractable {
 public:
  DetachedSend(Scope& scope, Peer& peer, int tag, MessageNumber number)
      : Request(&scope, State::complete), peer_(&peer), postmark_{tag} {
    unconfirmed_ = number;
  }

  void cancel() override;

 protected:
  /// A persistent one. With no peer it has nothing to send.
  DetachedSend(Scope& scope, Peer* peer, Postmark postmark)
      : Request(&scope, State::inactive), peer_(peer), postmark_(postmark) {}

  [[nodiscard]] Peer* peer() const { return peer_; }
  [[nodiscard]] Envelope envelope() const { return static_cast<const Scope*>(owner())->envelope(postmark_); }

  using Retractable::unconfirmed_;

 private:
  void answered(bool dropped) override;

  Peer* peer_;
  Postmark postmark_;
};

}  // namespace starling::message
