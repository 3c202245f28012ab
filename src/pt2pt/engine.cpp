#include "pt2pt/engine.hpp"

#include <algorithm>
#include <cstring>

#include "base/setting.hpp"
#include "pt2pt/protocols/receive.hpp"
#include "pt2pt/protocols/send.hpp"
#include "pt2pt/protocols/send_cancellation.hpp"

namespace starling::pt2pt {
namespace {

const base::Setting<LongMessages, 3> long_messages_setting{
    "STARLING_LONG_MESSAGES",
    {"auto", "ring", "direct"},
    "How long messages travel: by whichever way is faster, always in frames (within a host, two copies through the "
    "ring), or straight between the two buffers wherever the layouts and the transport allow."};

template <typename Content>
Content payload_of(const transport::Frame& frame) {
  if (frame.payload.size() != sizeof(Content)) fail(ErrorClass::intern, "a frame has the wrong length for its kind");
  Content content;
  std::memcpy(&content, frame.payload.data(), sizeof content);
  return content;
}

[[gnu::noinline]] void on_rts_with_source(Peer& peer, const transport::Frame& frame) {
  const auto accept = [&](const auto& whole) {
    Receive::on_rts(peer, std::bit_cast<Envelope>(frame.header), whole.rts, whole.source);
  };
  if (frame.payload.size() == sizeof(RegisteredRts)) return accept(payload_of<RegisteredRts>(frame));
  accept(payload_of<DeviceRts>(frame));
}

void on_credit(Peer& peer, Bytes credit) {
  const auto lock = peer.lock();
  // A connected process that was forgotten here and has come back may return credit from its earlier connection.
  if (job::is_connected_process(peer.process())) credit = std::min(credit, peer.flow_control().spent());
  peer.flow_control().add_credit(credit);
}

/// Credit is kept back from a peer on a network that may have exited. If the peer runs short as a result, it sends an
/// RTS, which shows that it is there.
void return_withheld_credit(Peer& peer) {
  if (peer.on_node()) return;
  const auto lock = peer.lock();
  if (peer.flow_control().return_is_due()) peer.return_credit();
}

void on_ping(Peer& peer) {
  const auto lock = peer.lock();
  peer.outgoing().send_control(FrameKind::pong, {});
}

void on_pong(Peer& peer) {
  const auto lock = peer.lock();
  peer.transfers().pong_received();
}

}  // namespace

MessageEngine::MessageEngine(progress::ProgressEngine& progress, const job::Job& job)
    : long_messages_(long_messages_setting.read()), peers_(progress.transports(), job) {
  current_engine = this;
  progress.attach(*this);
}

MessageEngine::~MessageEngine() { current_engine = nullptr; }

void MessageEngine::handle(const transport::Frame& frame) {
  // The commonest frame goes straight on, without paying for the stack frame of the general case (stream-8B).
  Peer* sender = peers_.find(frame.sender);
  if (!sender || static_cast<FrameKind>(frame.kind) != FrameKind::eager || base::concurrent()) return dispatch(frame);
  Receive::on_eager(*sender, frame);
}

[[gnu::noinline]] void MessageEngine::dispatch(const transport::Frame& frame) {
  const auto kind = static_cast<FrameKind>(frame.kind);
  const auto envelope = std::bit_cast<Envelope>(frame.header);
  const auto chunk = std::bit_cast<Chunk>(frame.header);
  Peer& sender = peers_[frame.sender];
  if (sender.abandoned()) return;
  if (frame.payload.size() > sizeof(transport::shm::RingSlot::payload)) {
    // The payload may be in a cell that another thread of this process was the last to write. The other process has
    // ordered the two accesses since, but ThreadSanitizer cannot see that, here or in a user's program. This lock shows
    // it the order.
    const auto lock = sender.lock();
  }
  if (!is_message(kind)) sender.count_unnumbered_frame_received();
  switch (kind) {
    case FrameKind::eager:
      return Receive::on_eager(sender, frame);
    case FrameKind::rts:
      return_withheld_credit(sender);
      if (frame.payload.size() == sizeof(Rts)) return Receive::on_rts(sender, envelope, payload_of<Rts>(frame));
      return on_rts_with_source(sender, frame);
    case FrameKind::cancel_send:
      return CancellableSend::on_cancel_send(sender, envelope, payload_of<Cancellation>(frame));
    case FrameKind::cts:
      if (frame.payload.empty()) return Send::on_cts(sender, chunk, std::nullopt);
      return Send::on_cts(sender, chunk, payload_of<transport::RemoteMemory>(frame));
    case FrameKind::cts_rest:
      return Send::on_cts_rest(sender, chunk);
    case FrameKind::withdraw_cts:
      return Send::on_withdraw_cts(sender, chunk);
    case FrameKind::fin_get:
      return Send::on_fin_get(sender, chunk);
    case FrameKind::first_fragment:
      return Receive::on_first_fragment(sender, chunk, frame.payload);
    case FrameKind::fragment:
      return Receive::on_fragment(sender, chunk, frame.payload);
    case FrameKind::fin_put:
      return Receive::on_fin_put(sender, chunk);
    case FrameKind::send_failed:
      return Receive::on_send_failed(sender, chunk, frame.payload);
    case FrameKind::short_runs_declined:
      return Send::on_short_runs_declined(sender);
    case FrameKind::cancel_succeeded:
    case FrameKind::cancel_failed:
      return CancellableSend::on_answer(sender, chunk.send, kind == FrameKind::cancel_succeeded);
    case FrameKind::credit:
      return on_credit(sender, chunk.size);
    case FrameKind::match_ack:
      return Send::on_match_ack(sender, chunk.offset);
    case FrameKind::ping:
      return on_ping(sender);
    case FrameKind::pong:
      return on_pong(sender);
    case FrameKind::no_op:
      return;
    case FrameKind::active_message:
      if (ActiveMessageHandler* handler = active_message_handler_) return handler->on_active_message(frame);
      break;
    case FrameKind::recovery:
      if (recovery_handler_) return recovery_handler_->on_recovery_frame(frame);
  }
  fail(ErrorClass::intern, "a frame has the unknown kind {}", frame.kind);
}

void wake(job::Process process) {
  Peer& peer = peer_of(process);
  const auto lock = peer.lock();
  peer.outgoing().send_control(FrameKind::no_op, {});  // If the ring is full, the frames in it wake the process.
}

}  // namespace starling::pt2pt
