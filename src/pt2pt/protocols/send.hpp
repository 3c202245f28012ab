// The sender's half of the protocols in frames.hpp. Every message, whichever layer sends it, starts in `post_send`.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "datatype/device_copy.hpp"
#include "datatype/scratch.hpp"
#include "pt2pt/peers/peer.hpp"
#include "pt2pt/protocols/send_cancellation.hpp"
#include "pt2pt/protocols/transfer.hpp"

namespace starling::pt2pt {

/// MPI_Rsend uses `standard`, and MPI_Bsend goes through a SendBuffer.
enum class SendMode : std::uint8_t { standard, synchronous };

/// The request of a send that could not leave at once, or of a persistent one.
class Send : public Transfer, private CancellableSend, private transport::WriteObserver {
 public:
  /// With no peer, the send completes as it starts.
  Send(PointToPointComm* comm, Peer* peer, const Envelope& envelope, const Buffer& data,
       SendMode mode = SendMode::standard, bool persistent = false)
      : Transfer(comm, persistent, data), peer_(peer), envelope_(envelope), mode_(mode) {}

  /// Calls `post_send` for a request that exists already.
  void start() override;

  /// A send may fail before it is queued. It then reads no data, and the receive that matches it fails with the same
  /// sentence.
  using Transfer::note_failure;

  /// Starts such a send. `start` would send short data at once, failed or not.
  void start_failed(const base::Error& error) {
    note_failure(error);
    enqueue();
  }

  /// Succeeds unless a receive has matched.
  void cancel() override;

  void describe(progress::WaitReasons& reasons) const override;

  [[nodiscard]] const Buffer& data() const { return buffer_; }
  [[nodiscard]] const Envelope& envelope() const { return envelope_; }

  /// A held send no longer waits for its match acknowledgement. This may complete and destroy the send.
  void end_hold() { count_down(); }

  /// Records that `size` more bytes have been delivered. After the last, the send completes and may be destroyed.
  void account_for(Bytes size);

  /// Must be asked before each piece of a CTS is copied, with the offset of the piece's end. Returns false if the
  /// receiver has withdrawn the CTS.
  [[nodiscard]] bool may_deliver(Bytes end) { return !watermark_ || watermark_->try_raise(end); }
  void stream_ended() {
    stream_.reset();
    if (staging_) staging_->reader.reset();
  }

  /// Whether fragments must come from `read_staged`, and not from `data`.
  [[nodiscard]] bool is_staged() const {
    return buffer_.on_device() || __builtin_expect(outcome_.error != nullptr, false);
  }

  /// The first of the bytes that a CTS has yet to get, in host memory. Empty if the send has failed.
  std::span<const std::byte> read_staged(const Chunk& rest);

  // For faults, in faulty_transfers.cpp. The caller holds the peer's lock.
  static void abandon_all(Peer& peer, const base::Error& error);
  static void cancel_revoked(Peer& peer);

  static void on_match_ack(Peer& peer, MessageNumber number);
  static void on_short_runs_declined(Peer& peer);

  // The handlers of the other frames from the receiver, which are in rendezvous_send.cpp.
  static void on_cts(Peer& peer, const Chunk& chunk, std::optional<transport::RemoteMemory> destination);
  static void on_cts_rest(Peer& peer, Chunk chunk);
  static void on_withdraw_cts(Peer& peer, const Chunk& chunk);
  static void on_fin_get(Peer& peer, const Chunk& chunk);

 private:
  friend MessageNumber post_send(Peer& peer, const Envelope& envelope, const Buffer& data, SendMode mode,
                                 auto make_request);

  MessageNumber enqueue();
  [[nodiscard]] bool end_if_faulty();
  [[nodiscard]] bool may_be_eager() const;
  void queue_eager();
  static void end_wait_for_match(Peer& peer, MessageNumber number);
  void count_down();
  void cancellation_answered(bool succeeded) override;

  void start_rendezvous();
  bool try_send_registered_rts(const Rts& rts);
  void end_rendezvous(TransferId id);
  void write_ended(bool succeeded) override;
  void note_requested(const Chunk& chunk);
  void drop_watermark();

  /// What a send of device data has while it is under way. The functions are in device_send.cpp.
  struct Staging {
    explicit Staging(const Buffer& data) : users_data(data) {}

    Buffer users_data;
    std::optional<ScratchBuffer> copy;
    std::optional<datatype::StagedReader> reader;
    std::vector<std::byte> piece;  ///< The next fragment, if there is no reader.
    Bytes piece_offset = 0;
  };
  Staging& staging();
  bool switch_to_copy(gpu::Device* device);
  std::optional<IpcSource> share_device_data();
  void send_device_rts(const Rts& rts);

  Peer* peer_;
  Envelope envelope_;
  SendMode mode_;

  /// How many of these the send still waits for: its last byte, a match acknowledgement, and the answer to its
  /// cancellation.
  std::uint8_t awaited_ = 0;
  MessageNumber number_ = 0;
  Index<Send>::Entry unacknowledged_;  ///< Used by a synchronous send whose message is eager.

  std::unique_ptr<Staging> staging_;

  // These are used during a rendezvous.
  std::optional<TransferId> id_;
  Bytes unrequested_ = 0;         ///< The bytes that no CTS or FIN has covered yet.
  Bytes in_first_fragments_ = 0;  ///< The bytes that followed the RTS.
  Chunk putting_;                 ///< The bytes that are being written straight to the receiver's memory.
  std::optional<OutgoingQueue::StreamHandle> stream_;
  std::optional<transport::shm::Watermark> watermark_;
  std::unique_ptr<transport::MemoryRegistration> registration_;  ///< Set while the receiver may get the data.
};

/// Why a message cannot be sent, if it cannot. The peer is null for no_process.
std::optional<base::Error> send_fault(Peer* peer, ContextKey context);

[[gnu::noinline]] inline bool has_send_fault(Peer& peer, ContextKey context) {
  return send_fault(&peer, context).has_value();
}

/// The one send path. Starts a message, and returns its number.
///
/// A short standard send of host memory to a peer that has credit and room is complete at once: it is written to an
/// on-node peer, or injected into a fabric. On a claimed ring, and without threads, that allocates nothing and runs no
/// locked instruction. Any other message needs a request, and so does every message over TCP, where a frame may leave
/// only in part. Then this calls `make_request()`, with no lock of its own held, for a reference or pointer to a new
/// Send with the same arguments, and queues that.
[[gnu::always_inline]] inline MessageNumber post_send(Peer& peer, const Envelope& envelope, const Buffer& data,
                                                      SendMode mode, auto make_request) {
  if (mode == SendMode::standard && !envelope.flags.wants_match_ack() && !data.on_device() &&
      !(progress::has_faults() && has_send_fault(peer, envelope.context))) [[likely]] {
    const auto lock = peer.lock();
    const Bytes size = data.size();
    if (peer.flow_control().may_send_eager(size) && peer.outgoing().try_send_eager(to_header(envelope), data, size))
        [[likely]] {
      peer.flow_control().spend(size);
      return peer.count_sent(envelope, Traffic::eager, size);
    }
  }
  return static_cast<Send&>(*make_request()).enqueue();
}

}  // namespace starling::pt2pt
