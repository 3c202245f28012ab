// The link to one peer, and the frames that wait for room on it.
//
// Frames leave in the order in which they were sent, except that the fragments of long messages give way to all other
// frames. A frame waits for this process's next call only if the link is full or still connecting, and that holds up
// no other peer. The caller holds the peer's lock.
#pragma once

#include <atomic>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "datatype/buffer.hpp"
#include "pt2pt/protocols/frames.hpp"
#include "transport/shm/link.hpp"
#include "transport/transports.hpp"

namespace starling::pt2pt {

class Peer;
class Send;

/// When a frame is handed to a network.
enum class Departure : bool {
  now,
  end_of_turn,  ///< Only for a frame's handler, whose answers to a run of frames then share one system call.
};

class OutgoingQueue {
 public:
  /// `peer` is the owner, which may still be under construction.
  OutgoingQueue(Peer& peer, transport::Transports& transports, job::Process process);

  [[nodiscard]] transport::Link& link() { return link_; }

  /// The same link if the peer is on this host, and otherwise null.
  [[nodiscard]] transport::shm::Link* on_node() { return on_node_ ? &*on_node_ : nullptr; }

  /// Writes a frame if the peer is on-node and the frame need not queue. The payload is the first `size` bytes of
  /// `data`.
  [[nodiscard]] bool try_send_on_node(FrameKind kind, const transport::FrameHeader& header, const Buffer& data,
                                      Bytes size) {
    return on_node_ && backlog_.empty() && try_commit(*on_node_, kind, header, data, size);
  }

  /// Writes an eager message to an on-node peer, or hands it to a network that takes it whole, if it need not queue.
  [[nodiscard, gnu::always_inline]] bool try_send_eager(const transport::FrameHeader& header, const Buffer& data,
                                                        Bytes size) {
    if (on_node_) [[likely]]
      return try_send_on_node(FrameKind::eager, header, data, size);
    return data.contiguous() && try_inject(header, std::span(data.data(), size));
  }

  // These write what there is room for and queue the rest. A Send is told as its bytes leave (Send::account_for).
  void send_eager(const Envelope& envelope, Send& send);
  void send_fin_put(const Chunk& chunk, Send& send);
  void send_control(FrameKind kind, const transport::FrameHeader& header, std::span<const std::byte> payload = {});

  /// Sends a frame whose payload `fill` writes, which it does at once. If the link is full the frame waits on the heap,
  /// so the caller must bound how many it sends.
  void send_filled(FrameKind kind, const transport::FrameHeader& header, std::size_t size, Departure departure,
                   auto fill) {
    if (!backlog_.empty()) send_backlog();
    std::byte* payload = backlog_.empty() && !abandoned() ? link_.reserve(size) : nullptr;
    if (!payload) return fill(enqueue(kind, header, size));
    const std::span to(payload, size);
    transport::shm::BulkWriter* bulk_writer = on_node_ ? on_node_->bulk_writer(size) : nullptr;
    bulk_writer ? bulk_writer->fill(to, fill) : fill(to);
    link_.commit(static_cast<transport::FrameKind>(kind), header, size);
    ++unnumbered_frames_;
    if (!on_node_) departure == Departure::now ? push_now() : push_later();
  }

  /// Writes a message up to `end` straight after its RTS, as far as there is room. Returns how many bytes that was.
  [[nodiscard]] Bytes send_first_fragments(const Buffer& data, Bytes end);

  /// The bytes that a CTS has asked for, and that have yet to be sent as fragments.
  struct FragmentStream {
    Send* send;
    Chunk rest;
  };
  using StreamHandle = std::list<FragmentStream>::iterator;

  /// The fragments leave in the turns of progress that follow. The handle is valid until Send::stream_ended is called.
  StreamHandle send_fragments(const Chunk& chunk, Send& send);
  void end_stream(StreamHandle stream);

  /// Writes what is queued, as far as there is room. Returns true if anything was written or has left.
  bool flush();

  /// Drops what is queued, and every later frame but an eager one, which the caller must not send. Returns the sends
  /// whose bytes were among that, some perhaps more than once.
  [[nodiscard]] std::vector<Send*> abandon();
  /// This needs no lock.
  [[nodiscard]] bool abandoned() const { return abandoned_.load(std::memory_order_relaxed); }

  /// Whether there is nothing to flush.
  [[nodiscard]] bool empty() const { return backlog_.empty() && streams_.empty() && !unpushed_; }

  /// Whether every frame, fragments aside, has left this process.
  [[nodiscard]] bool drained() const { return abandoned() || (backlog_.empty() && !link_.has_unsent_frames()); }

  /// How many frames have been written to the link that have no MessageNumber: all but eager messages and RTSs.
  [[nodiscard]] std::uint64_t unnumbered_frames() const { return unnumbered_frames_; }

 private:
  struct QueuedFrame {
    FrameKind kind;
    transport::FrameHeader header;
    Send* send = nullptr;              ///< The send to tell when the frame has left, if there is one.
    std::vector<std::byte> payload{};  ///< Unused for an eager frame, whose payload is the send's data.
  };

  /// Bytes of a send that are in a frame which the link has accepted, but which may not have left the process.
  struct Unpushed {
    Send* send;
    Bytes size;
  };

  bool try_commit(auto& link, FrameKind kind, const transport::FrameHeader& header, const Buffer& data, Bytes size) {
    std::byte* payload = link.reserve(size);
    if (payload) commit(link, kind, header, data, 0, {payload, static_cast<std::size_t>(size)});
    return payload != nullptr;
  }
  void commit(auto& link, FrameKind kind, const transport::FrameHeader& header, const Buffer& data, Bytes offset,
              std::span<std::byte> to) {
    to.size() < transport::shm::BulkWriter::shortest ? datatype::pack(data, offset, to) : pack_bulk(data, offset, to);
    link.commit(static_cast<transport::FrameKind>(kind), header, to.size());
    if (!is_message(kind)) ++unnumbered_frames_;
  }

  bool try_inject(const transport::FrameHeader& header, std::span<const std::byte> data);
  void pack_bulk(const Buffer& data, Bytes offset, std::span<std::byte> payload);
  std::span<std::byte> enqueue(FrameKind kind, const transport::FrameHeader& header, std::size_t size);
  void note_refusal() const;
  void push_now();
  void push_later();
  bool push_and_tell_sends();
  bool send_backlog();
  [[nodiscard]] Bytes fragment_size(Bytes message) const;
  Bytes give_up_stream();
  bool flush_streams();

  std::optional<transport::shm::Link> on_node_;
  transport::Link& link_;
  std::list<QueuedFrame> backlog_;
  std::uint64_t unnumbered_frames_ = 0;
  std::list<FragmentStream> streams_;
  std::vector<Unpushed> unpushed_bytes_;
  bool unpushed_ = false;  ///< Some frame that the link has accepted may not have left yet.
  std::atomic<bool> abandoned_ = false;
  Peer& peer_;
};

}  // namespace starling::pt2pt
