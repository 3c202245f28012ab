#include "message/point_to_point.hpp"

#include <memory>

#include "message/peers.hpp"
#include "message/progress.hpp"
#include "message/receive.hpp"

namespace starling::message {
namespace {

/// Turns of about 25 ns, during which the other peers go unanswered (pingpong-8B).
constexpr int watching_turns = 200;

template <typename Kind>
Ref<Kind> started(Ref<Kind> transfer) {
  transfer->start();
  return transfer;
}

/// Whether the send is complete once its message has left.
bool detachable(Postmark postmark, Mode mode) { return mode == Mode::standard && !postmark.mark.wants_receipt(); }

bool lacks_credit(Peer& peer, Bytes size) {
  const auto lock = peer.lock();
  return !peer.may_send_eager(size);
}

/// For a message that could not leave at once.
Ref<Send> enqueued(Scope& scope, Peer& peer, const Buffer& data, Postmark postmark, Mode mode) {
  // A process that only sends has had no other reason to look for credit.
  if (peer.is_short(data.size()) && lacks_credit(peer, data.size())) poll();
  auto send = base::make<Send>(&scope, &peer, scope.envelope(postmark), data, mode);
  send->enqueue();
  return send;
}

/// The short receive, which needs no request. With nothing posted or unexpected, the next frame on the source's ring
/// is the only thing that could match, unless another thread is about. Nothing is consumed if that turns out to be
/// anything else.
[[gnu::always_inline]] inline bool receive_from_ring(Scope& scope, const Buffer& room, Selector selector,
                                                     Status& status) {
  // A run of receives that never have to wait must not leave the other peers unanswered for ever.
  static std::uint8_t calls = 0;
  if (++calls == 0) advance();

  if (selector.source < 0 || !scope.matcher().empty()) return false;
  const job::Process sender = scope.peers()[selector.source];
  Peer& peer = (*peers)[sender];
  transport::shm::Reader* ring = peer.nearby() ? peer.nearby()->incoming_ring() : nullptr;
  if (!ring) return false;
  for (int turns = may_spin() ? watching_turns : 0; !ring->ready(); base::relax()) {
    if (turns-- == 0) return false;
  }

  const transport::Frame frame = ring->front(sender);
  const auto envelope = std::bit_cast<Envelope>(frame.header);
  const auto size = static_cast<Bytes>(frame.payload.size());
  if (static_cast<FrameKind>(frame.kind) != FrameKind::eager || envelope.context != scope.context().key() ||
      envelope.mark.wants_receipt() || (envelope.tag != selector.tag && selector.tag != any_tag) ||
      size > room.size() || (size < room.size() && !room.contiguous())) {
    return false;
  }
  datatype::unpack(frame.payload, room, 0);
  peers->transports().shared_memory().pop(*ring);
  ++peer.last_heard;
  peer.repay(size);
  status = {.source = envelope.source, .tag = envelope.tag, .size = size, .mark = envelope.mark};
  return true;
}

/// A send and a receive as one request, which has the receive's outcome.
class SendReceive final : public Request, private Observer {
 public:
  SendReceive(Scope& scope, const Buffer& data, int destination, Postmark postmark, const Buffer& room, int source,
              int receive_tag)
      : Request(&scope, false),
        send_(base::make<Send>(&scope, peer_at(scope, destination), scope.envelope(postmark), set_aside(data, room))),
        receive_(base::make<Receive>(&scope, scope.matcher(), Selector{source, receive_tag}, room)) {}

  void start() override {
    retain();
    send_->report_to(*this);
    receive_->report_to(*this);
    send_->start();
    receive_->start();
  }

  void describe(Wants& wants) const override {
    if (!receive_->complete()) receive_->describe(wants);
    if (!send_->complete()) send_->describe(wants);
  }

 private:
  /// The data to send, copied if the receive will replace it.
  Buffer set_aside(const Buffer& data, const Buffer& room) {
    if (data.address != room.address || data.type != room.type || data.size() == 0) return data;
    const auto size = static_cast<std::size_t>(data.size());
    copy_ = std::make_unique_for_overwrite<std::byte[]>(size);
    datatype::pack(data, 0, {copy_.get(), size});
    return Buffer::of_bytes(copy_.get(), data.size());
  }

  void completed(const Outcome& /*part*/) override {
    if (parts_left_.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
    outcome_ = receive_->wait();
    finish();
    release();
  }

  std::unique_ptr<std::byte[]> copy_;
  Ref<Send> send_;
  Ref<Receive> receive_;
  std::atomic<int> parts_left_ = 2;
};

}  // namespace

void send(Scope& scope, const Buffer& data, int destination, Postmark postmark, Mode mode) {
  Peer* peer = peer_at(scope, destination);
  if (!peer) return;
  if (detachable(postmark, mode) && peer->try_send_eager(scope.envelope(postmark), data)) [[likely]] {
    if (!peer->nearby()) wait_until([&] { return peer->drained(); });
    return;
  }
  enqueued(scope, *peer, data, postmark, mode)->wait();
}

Ref<Request> start_send(Scope& scope, const Buffer& data, int destination, Postmark postmark, Mode mode) {
  Peer* peer = peer_at(scope, destination);
  if (!peer) return base::make<CompleteRequest>(&scope);
  if (detachable(postmark, mode) && !peer->joins_burst()) {
    if (const MessageNumber number = peer->try_send_eager(scope.envelope(postmark), data)) [[likely]] {
      return base::make<DetachedSend>(scope, *peer, postmark.tag, number);
    }
  }
  return enqueued(scope, *peer, data, postmark, mode);
}

Ref<Request> prepare_send(Scope& scope, const Buffer& data, int destination, Postmark postmark, Mode mode) {
  return base::make<Send>(&scope, peer_at(scope, destination), scope.envelope(postmark), data, mode, true);
}

Outcome receive(Scope& scope, const Buffer& room, int source, int tag) {
  if (base::concurrent()) {
    const Ref<Request> request = start_receive(scope, room, source, tag);
    advance();
    return request->wait();
  }
  if (Status status; receive_from_ring(scope, room, {source, tag}, status)) return {status, nullptr};
  return start_receive(scope, room, source, tag)->wait();
}

Ref<Request> start_receive(Scope& scope, const Buffer& room, int source, int tag) {
  return started(base::make<Receive>(&scope, scope.matcher(), Selector{source, tag}, room));
}

Ref<Request> prepare_receive(Scope& scope, const Buffer& room, int source, int tag) {
  return base::make<Receive>(&scope, scope.matcher(), Selector{source, tag}, room, true);
}

Outcome send_receive(Scope& scope, const Buffer& data, int destination, Postmark postmark, const Buffer& room,
                     int source, int receive_tag) {
  Peer* peer = peer_at(scope, destination);
  if (!peer || (detachable(postmark, Mode::standard) && peer->try_send_eager(scope.envelope(postmark), data))) {
    return receive(scope, room, source, receive_tag);
  }
  return start_send_receive(scope, data, destination, postmark, room, source, receive_tag)->wait();
}

Ref<Request> start_send_receive(Scope& scope, const Buffer& data, int destination, Postmark postmark,
                                const Buffer& room, int source, int receive_tag) {
  return started(base::make<SendReceive>(scope, data, destination, postmark, room, source, receive_tag));
}

}  // namespace starling::message
