#include "pt2pt/protocols/send.hpp"

#include "progress/wait_reasons.hpp"
#include "pt2pt/faults.hpp"
#include "pt2pt/protocols/send_holder.hpp"

namespace starling::pt2pt {

void Send::start() {
  if (peer_) {
    bool queued = false;
    const MessageNumber number = post_send(*peer_, envelope_, buffer_, mode_, [&] {
      queued = true;
      return this;
    });
    if (queued) return;
    unmatched_ = number;
  } else if (progress::has_faults() && end_if_faulty()) {
    return;
  }
  begin();
  end();
}

MessageNumber Send::enqueue() {
  const auto lock = peer_->lock();
  if (progress::has_faults() && end_if_faulty()) return no_message;
  remaining_ = buffer_.size();
  const bool eager = may_be_eager() && (!is_staged() || (!failed() && switch_to_copy(nullptr)));
  const MessageNumber number = peer_->count_sent(envelope_, eager ? Traffic::eager : Traffic::rendezvous, remaining_);
  unmatched_ = number_ = number;
  begin();
  if (comm()) comm()->count_transfer(+1);
  awaited_ = 1;
  eager ? queue_eager() : start_rendezvous();
  return number;
}

bool Send::may_be_eager() const {
  // A network may drop a match acknowledgement, and only the header of a user's message can ask for one.
  const bool can_be_acknowledged = peer_->on_node() && envelope_.flags.traffic_class() == TrafficClass::point_to_point;
  return (mode_ == SendMode::standard || can_be_acknowledged) && peer_->flow_control().may_send_eager(buffer_.size());
}

void Send::queue_eager() {
  Envelope envelope = envelope_;
  if (mode_ == SendMode::synchronous) {
    envelope.flags = envelope.flags.with_match_ack();
    peer_->transfers().unacknowledged_sends().append(unacknowledged_, *this, number_);
    if (comm()) comm()->count_transfer(+1);
    ++awaited_;
  } else if (envelope.flags.wants_match_ack()) {
    if (SendHolder* holder = SendHolder::current; holder && holder->try_hold(*peer_, number_, *this)) {
      ++awaited_;
    } else {
      envelope.flags = envelope.flags.without_match_ack();
    }
  }
  peer_->flow_control().spend(buffer_.size());
  peer_->outgoing().send_eager(envelope, *this);
}

void Send::on_match_ack(Peer& peer, MessageNumber number) {
  const auto lock = peer.lock();
  end_wait_for_match(peer, number);
}

/// The message has been matched or cancelled. Does nothing unless its send is synchronous or held.
void Send::end_wait_for_match(Peer& peer, MessageNumber number) {
  Index<Send>& unacknowledged = peer.transfers().unacknowledged_sends();
  if (Send* send = unacknowledged.find(number)) {
    unacknowledged.remove(send->unacknowledged_);
    send->unmatched_ = no_message;
    if (send->comm()) send->comm()->count_transfer(-1);
    send->count_down();
  } else if (SendHolder* holder = SendHolder::current) {
    holder->release(peer, number);
  }
}

void Send::account_for(Bytes size) {
  remaining_ -= size;
  if (remaining_ > 0) return;
  if (id_) end_rendezvous(*id_);
  if (staging_) [[unlikely]] {
    buffer_ = std::exchange(staging_, nullptr)->users_data;
  }
  if (comm()) comm()->count_transfer(-1);
  count_down();
}

void Send::count_down() {
  if (--awaited_ == 0) end();
}

void Send::describe(progress::WaitReasons& reasons) const {
  const job::Process receiver = peer_->process();
  if (!comm()) return reasons.add_send({.peer = receiver}, buffer_.size());
  reasons.add_send(comm()->summarize(receiver, envelope_.tag, reasons.detail()), buffer_.size());
}

void Send::cancel() {
  if (!peer_) return;
  const auto lock = peer_->lock();
  if (!request_cancellation(*peer_, envelope_) || awaited_++ > 0) return;
  begin();
  reopen();
}

void Send::cancellation_answered(bool succeeded) {
  const std::optional<base::Error> revocation =
      succeeded && progress::has_faults() ? revocation_of(envelope_.context) : std::nullopt;
  if (revocation) note_failure(*revocation);
  outcome_.status.cancelled = succeeded && !revocation;
  if (succeeded) end_wait_for_match(*peer_, number_);
  count_down();
  if (revocation) progress::count_fault();
}

}  // namespace starling::pt2pt
