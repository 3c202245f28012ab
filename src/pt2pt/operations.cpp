#include "pt2pt/operations.hpp"

#include <optional>

#include "datatype/scratch.hpp"
#include "progress/wait.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/fast_receive.hpp"
#include "pt2pt/protocols/receive.hpp"

namespace starling::pt2pt {
namespace {

/// In bytes. A shorter message leaves whole with its RTS, if any of it does.
constexpr Bytes shortest_send_with_progress = ActiveTransfers::most_in_first_fragments + 1;

bool has_posted_receives(PointToPointComm& comm) {
  const auto lock = comm.matcher().lock();
  return comm.matcher().posted_count() > 0;
}

bool lacks_credit(Peer& peer, Bytes size) {
  const auto lock = peer.lock();
  return !peer.flow_control().may_send_eager(size);
}

/// The request for a user's message that could not leave at once.
Ref<Send> make_send(PointToPointComm& comm, Peer& peer, const Buffer& data, TagAndFlags tag_and_flags, SendMode mode) {
  // A process that only sends has had no other reason to poll for returned credit.
  if (peer.flow_control().is_short(data.size()) && lacks_credit(peer, data.size())) progress::poll();
  return base::make<Send>(&comm, &peer, comm.envelope(tag_and_flags), data, mode);
}

/// A send and a receive as one request, which has the receive's outcome.
class SendReceive final : public Request, private TransferObserver {
 public:
  SendReceive(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags,
              const Buffer& buffer, MatchKey key)
      : Request(&comm, false),
        send_(make_send_half(comm, peer_at(comm, destination), comm.envelope(tag_and_flags), data, buffer)),
        receive_(base::make<Receive>(&comm, comm.matcher(), key, buffer)) {
    send_->report_to(*this);
    receive_->report_to(*this);
  }

  /// Takes the engine's reference, and returns the send. The caller starts that, and then calls `start_receive`.
  [[nodiscard]] Send& begin() {
    retain();
    return *send_;
  }

  void start_receive() {
    receive_->start();
    progress::retry_refused_frames();
  }

  void describe(progress::WaitReasons& reasons) const override {
    if (!receive_->complete()) receive_->describe(reasons);
    if (!send_->complete()) send_->describe(reasons);
  }

 private:
  [[nodiscard]] bool awaits_failed_process() const override { return receive_->interrupted(); }
  void fail_if_interrupted() override { receive_->fail_if_interrupted(); }

  /// Data that the receive replaces is sent from a copy.
  Ref<Send> make_send_half(PointToPointComm& comm, Peer* peer, const Envelope& envelope, const Buffer& data,
                           const Buffer& buffer) try {
    const bool replaced = data.address == buffer.address && data.type == buffer.type && data.size() > 0;
    return base::make<Send>(&comm, peer, envelope, replaced ? copy_of(data) : data);
  } catch (const gpu::Error& error) {
    auto failed = base::make<Send>(&comm, peer, envelope, data);
    failed->note_failure(error);
    return failed;
  }

  Buffer copy_of(const Buffer& data) {
    const Buffer copy = copy_.emplace(data.size(), data.device).all();
    datatype::copy(data, copy);
    return copy;
  }

  void completed(const Outcome& /*half*/) override {
    if (halves_left_.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
    outcome_ = receive_->wait_for_outcome();
    if (send_->failed()) outcome_.error = send_->wait_for_outcome().error;
    copy_.reset();
    finish();
    release();
  }

  std::optional<ScratchBuffer> copy_;
  Ref<Send> send_;
  Ref<Receive> receive_;
  std::atomic<int> halves_left_ = 2;
};

}  // namespace

Ref<Request> send_nothing(PointToPointComm& comm) {
  if (comm.revoked()) return base::make<request::CompleteRequest>(&comm, *comm.matcher().revocation());
  return base::make<request::CompleteRequest>(&comm);
}

void send(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags, SendMode mode) {
  Peer* peer = peer_at(comm, destination);
  if (!peer) return comm.require_not_revoked();
  Ref<Send> queued;
  post_send(*peer, comm.envelope(tag_and_flags), data, mode,
            [&] { return (queued = make_send(comm, *peer, data, tag_and_flags, mode)).get(); });
  if (!queued) return;
  progress::retry_refused_frames();
  queued->wait();
  if (queued->outcome().error) throw base::Error(*queued->outcome().error);
}

Ref<Request> start_send(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags,
                        SendMode mode) {
  Peer* peer = peer_at(comm, destination);
  if (!peer) return send_nothing(comm);
  Ref<Send> queued;
  const MessageNumber number = post_send(*peer, comm.envelope(tag_and_flags), data, mode, [&] {
    return (queued = make_send(comm, *peer, data, tag_and_flags, mode)).get();
  });
  if (!queued) return base::make<CompletedSend>(comm, *peer, tag_and_flags.tag, number);
  // In an exchange, the CTS for an earlier send may have come, and its data is still in this core's cache
  // (habits/halo-256KiB). With no receive posted, a turn could only make the peer's messages unexpected.
  if (data.size() >= shortest_send_with_progress && has_posted_receives(comm)) progress::advance();
  progress::retry_refused_frames();
  return queued;
}

Ref<Request> prepare_send(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags,
                          SendMode mode) {
  return base::make<Send>(&comm, peer_at(comm, destination), comm.envelope(tag_and_flags), data, mode, true);
}

Outcome receive(PointToPointComm& comm, const Buffer& buffer, int source, int tag) {
  if (source == no_process) {
    comm.require_not_revoked();
    return {{.source = no_process}, nullptr};
  }
  if (base::concurrent()) {
    // There is no fast receive with threads. Posting first keeps the message out of the unexpected queue.
    const Ref<Request> request = start_receive(comm, buffer, source, tag);
    progress::serve_peers();
    return request->wait_for_outcome();
  }
  progress::serve_peers();  // This may run a user's operation that starts a thread, so the fast receive checks again.
  if (Status status;
      source >= 0 && try_fast_receive(comm.matcher(), comm.peer_group()[source], tag, buffer, {}, status)) {
    return {status, nullptr};
  }
  return start_receive(comm, buffer, source, tag)->wait_for_outcome();
}

Ref<Request> start_receive(PointToPointComm& comm, const Buffer& buffer, int source, int tag) {
  auto request = base::make<Receive>(&comm, comm.matcher(), MatchKey{source, tag}, buffer);
  request->start();
  return request;
}

Ref<Request> prepare_receive(PointToPointComm& comm, const Buffer& buffer, int source, int tag) {
  return base::make<Receive>(&comm, comm.matcher(), MatchKey{source, tag}, buffer, true);
}

Outcome send_receive(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags,
                     const Buffer& buffer, int source, int receive_tag) {
  Ref<SendReceive> both;
  if (Peer* peer = peer_at(comm, destination)) {
    post_send(*peer, comm.envelope(tag_and_flags), data, SendMode::standard, [&] {
      both = base::make<SendReceive>(comm, data, destination, tag_and_flags, buffer, MatchKey{source, receive_tag});
      return &both->begin();
    });
  }
  if (!both) return receive(comm, buffer, source, receive_tag);
  const progress::BlockingCall blocking;  // The receive may copy for a long time before the wait begins.
  both->start_receive();
  return both->wait_for_outcome();
}

Ref<Request> start_send_receive(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags,
                                const Buffer& buffer, int source, int receive_tag) {
  auto both = base::make<SendReceive>(comm, data, destination, tag_and_flags, buffer, MatchKey{source, receive_tag});
  both->begin().start();
  both->start_receive();
  return both;
}

}  // namespace starling::pt2pt
