// The sender's half of the rendezvous protocol, which frames.hpp describes.
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::pt2pt {

void Send::start_rendezvous() {
  unrequested_ = remaining_;
  in_first_fragments_ = 0;
  putting_ = {};
  const TransferId id = peer_->transfers().sends().add(*this);
  id_ = id;

  if (is_staged()) {
    const bool may_put = !failed() && buffer_.contiguous() && peer_->link().may_reach_device_memory();
    return send_device_rts({.size = buffer_.size(), .address = may_put ? buffer_.start() : 0, .send = id});
  }
  const std::uintptr_t address = buffer_.contiguous() ? buffer_.start() : 0;
  Rts rts{.size = buffer_.size(), .address = address, .send = id};
  if (address != 0 && !peer_->on_node() && try_send_registered_rts(rts)) return;
  if (address != 0 && peer_->on_node()) watermark_ = peer_->on_node()->watermarks().take(rts.size);
  if (watermark_) {
    rts.watermark_word = watermark_->id().word;
    rts.watermark_start = watermark_->id().start;
  }
  peer_->outgoing().send_control(FrameKind::rts, to_header(envelope_), std::as_bytes(std::span(&rts, 1)));

  // First fragments that the receiver drops are a wasted copy, so they are sent only if it took the last ones.
  if (!peer_->flow_control().is_short(rts.size)) {
    const Bytes allowance = peer_->transfers().take_first_fragment_allowance(rts.size);
    in_first_fragments_ = peer_->outgoing().send_first_fragments(buffer_, allowance);
  }
}

/// Only a user's message is registered in advance. A collective's is often reduced as it arrives, and so is not read.
[[gnu::noinline]] bool Send::try_send_registered_rts(const Rts& rts) {
  if (peer_->flow_control().is_short(rts.size) || envelope_.flags.traffic_class() != TrafficClass::point_to_point ||
      engine().long_messages() == LongMessages::ring) {
    return false;
  }
  registration_ = peer_->link().register_for_reading(std::span(buffer_.data(), rts.size));
  if (!registration_) return false;
  const RegisteredRts whole{rts, registration_->remote};
  peer_->outgoing().send_control(FrameKind::rts, to_header(envelope_), std::as_bytes(std::span(&whole, 1)));
  return true;
}

void Send::end_rendezvous(TransferId id) {
  registration_.reset();
  peer_->transfers().sends().remove(id);
  id_.reset();
  unmatched_ = no_message;
  drop_watermark();
}

void Send::note_requested(const Chunk& chunk) {
  chunk.require_within(buffer_.size(), unrequested_);
  unrequested_ -= chunk.size;
}

void Send::drop_watermark() {
  if (watermark_) peer_->on_node()->watermarks().give_back(*watermark_);
  watermark_.reset();
}

void Send::on_cts(Peer& peer, const Chunk& chunk, std::optional<transport::RemoteMemory> destination) {
  const auto lock = peer.lock();
  Send& send = peer.transfers().sends()[chunk.send];
  send.note_requested(chunk);
  if (chunk.size == 0 || (destination && send.putting_.size > 0)) {
    fail(ErrorClass::intern, "a CTS asks for nothing, or for a second write of one message");
  }
  peer.transfers().predict_first_fragments(false);
  if (!destination || !send.buffer_.contiguous() || send.failed()) {
    send.stream_ = peer.outgoing().send_fragments(chunk, send);
    return;
  }
  if (!send.may_deliver(chunk.offset + chunk.size)) return;
  send.putting_ = chunk;
  peer.transfers().rdma_started();
  const std::span<const std::byte> data(send.buffer_.data() + chunk.offset, chunk.size);
  if (send.buffer_.device) return peer.link().write_from_device(data, *send.buffer_.device, *destination, send);
  peer.link().write(data, *destination, send);
}

void Send::write_ended(bool succeeded) {
  peer_->transfers().rdma_ended();
  if (succeeded) return peer_->outgoing().send_fin_put(putting_, *this);
  stream_ = peer_->outgoing().send_fragments(putting_, *this);
}

void Send::on_cts_rest(Peer& peer, Chunk chunk) {
  const auto lock = peer.lock();
  Send& send = peer.transfers().sends()[chunk.send];
  send.note_requested(chunk);
  if (chunk.size != send.buffer_.size() || chunk.size == 0) {
    fail(ErrorClass::intern, "a CTS asks for the rest of a message, but not for all of it");
  }
  peer.transfers().predict_first_fragments(true);
  chunk.offset = send.in_first_fragments_;
  chunk.size -= send.in_first_fragments_;
  if (chunk.size > 0) {
    send.remaining_ = chunk.size;
    send.stream_ = peer.outgoing().send_fragments(chunk, send);
  } else if (send.may_deliver(chunk.offset)) {  // Otherwise the receiver has begun to read what had not yet come.
    send.account_for(chunk.offset);
  }
}

void Send::on_withdraw_cts(Peer& peer, const Chunk& chunk) {
  const auto lock = peer.lock();
  Send& send = peer.transfers().sends()[chunk.send];
  if (!send.watermark_) fail(ErrorClass::intern, "a frame withdraws a CTS for data that the receiver cannot read");
  chunk.require_within(send.buffer_.size(), send.buffer_.size() - send.unrequested_);
  send.drop_watermark();
  if (send.stream_) peer.outgoing().end_stream(*send.stream_);
  // The withdrawn bytes are outstanding again. They include any first fragments that had not yet come.
  send.remaining_ = send.unrequested_ += chunk.size;
}

void Send::on_fin_get(Peer& peer, const Chunk& chunk) {
  const auto lock = peer.lock();
  Send& send = peer.transfers().sends()[chunk.send];
  send.note_requested(chunk);
  if (send.watermark_) peer.transfers().predict_first_fragments(false);
  send.account_for(chunk.size);
}

}  // namespace starling::pt2pt
