#include "pt2pt/protocols/send_cancellation.hpp"

#include <memory>
#include <utility>

#include "pt2pt/engine.hpp"

namespace starling::pt2pt {
namespace {

/// Null if a receive has matched the message.
std::unique_ptr<UnexpectedMessage> take_if_unmatched(job::Process sender, ContextKey context, MessageNumber number) {
  const Ref<Matcher> matcher = engine().matchers().of(context);
  const auto lock = matcher->lock();
  UnexpectedMessage* message = matcher->find_by_number(sender, number);
  return message ? matcher->take_unexpected(*message) : nullptr;
}

}  // namespace

bool CancellableSend::request_cancellation(Peer& peer, const Envelope& envelope) {
  const MessageNumber number = std::exchange(unmatched_, no_message);
  if (!number || peer.abandoned()) return false;
  const Cancellation cancellation{.later_messages = peer.last_sent() - number,
                                  .id = peer.transfers().cancellations().add(*this)};
  peer.outgoing().send_control(FrameKind::cancel_send, to_header(envelope), std::as_bytes(std::span(&cancellation, 1)));
  return true;
}

void CancellableSend::on_cancel_send(Peer& peer, const Envelope& envelope, const Cancellation& cancellation) {
  const std::unique_ptr<UnexpectedMessage> dropped =
      take_if_unmatched(peer.process(), envelope.context, peer.last_received() - cancellation.later_messages);
  const auto lock = peer.lock();
  // The rest of the protocol treats the message as if it had been received into an empty buffer.
  if (dropped) {
    if (const std::optional<Rts>& rts = dropped->rts) {
      peer.outgoing().send_control(FrameKind::fin_get, to_header(Chunk{.send = rts->send, .size = rts->size}));
    } else {
      peer.eager_consumed(dropped->size());
    }
  }
  peer.outgoing().send_control(dropped ? FrameKind::cancel_succeeded : FrameKind::cancel_failed,
                               to_header(Chunk{.send = cancellation.id}));
}

void CancellableSend::on_answer(Peer& peer, TransferId id, bool succeeded) {
  const auto lock = peer.lock();
  CancellableSend& send = peer.transfers().cancellations()[id];
  peer.transfers().cancellations().remove(id);
  send.cancellation_answered(succeeded);
}

void CompletedSend::cancel() {
  if (!peer_) return;
  const auto lock = peer_->lock();
  if (!request_cancellation(*peer_, envelope())) return;
  retain();
  reopen();
}

void CompletedSend::cancellation_answered(bool succeeded) {
  outcome_.status.cancelled = succeeded;
  finish();
  release();
}

}  // namespace starling::pt2pt
