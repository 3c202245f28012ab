#include "pt2pt/peers/outgoing_queue.hpp"

#include <algorithm>

#include "base/streaming_copy.hpp"
#include "job/job.hpp"
#include "progress/engine.hpp"
#include "pt2pt/peers/peer.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::pt2pt {
namespace {

/// The bytes that are written to one peer before incoming frames get a turn, so that two ranks which exchange long
/// messages both keep moving. Shorter turns are slower (exchange-1MiB).
constexpr Bytes most_bytes_for_each_flush = 1024 * 1024;

/// A message that would have fewer full-sized fragments is cut into smaller ones, so that the receiver can start soon
/// (pingpong-64KiB).
constexpr Bytes fewest_fragments = 4;

/// A collective passes a failure on from rank to rank, and the sentence goes on naming the first.
std::string failure_at_peer(const base::Error& error) {
  constexpr std::string_view opening = "the data did not come, since ";
  const std::string_view sentence = error.what();
  if (sentence.starts_with(opening)) return std::string(sentence);
  return base::format("{}at rank {} {}", opening, job::current().rank, sentence);
}

transport::Link& open_link(transport::Transports& transports, job::Process process,
                           std::optional<transport::shm::Link>& on_node) {
  const std::optional<int> index = transports.shared_memory().index_of(process);
  if (index) return on_node.emplace(transports.shared_memory(), *index);
  const base::Lock lock(transports.network_mutex());
  return transports.network_for(process).link_to(process);
}

}  // namespace

OutgoingQueue::OutgoingQueue(Peer& peer, transport::Transports& transports, job::Process process)
    : link_(open_link(transports, process, on_node_)), peer_(peer) {}

void OutgoingQueue::pack_bulk(const Buffer& data, Bytes offset, std::span<std::byte> payload) {
  transport::shm::BulkWriter* writer = on_node_ ? on_node_->bulk_writer(payload.size()) : nullptr;
  if (!writer) return datatype::pack(data, offset, payload);
  if (data.addressable()) return writer->copy({data.data() + offset, payload.size()}, payload.data());
  writer->fill(payload, [&](std::span<std::byte> to) { datatype::pack(data, offset, to); });
}

void OutgoingQueue::note_refusal() const {
  if (!on_node_) progress::engine().note_refused_frame();
}

void OutgoingQueue::push_later() {
  unpushed_ = true;
  peer_.request_flush();
}

/// This completes no Send, so a Send may call it without being destroyed.
void OutgoingQueue::push_now() {
  link_.push();
  if (!link_.has_unsent_frames()) return;
  push_later();
  note_refusal();
}

/// Returns true if all the frames that the link has accepted have left, and their sends have been told.
bool OutgoingQueue::push_and_tell_sends() {
  link_.push();
  unpushed_ = link_.has_unsent_frames();
  if (unpushed_) return false;
  for (const auto& [send, size] : unpushed_bytes_) send->account_for(size);
  unpushed_bytes_.clear();
  return true;
}

std::span<std::byte> OutgoingQueue::enqueue(FrameKind kind, const transport::FrameHeader& header, std::size_t size) {
  peer_.request_flush();
  note_refusal();
  backlog_.push_back({.kind = kind, .header = header, .payload = std::vector<std::byte>(size)});
  return backlog_.back().payload;
}

[[gnu::noinline]] bool OutgoingQueue::try_inject(const transport::FrameHeader& header,
                                                 std::span<const std::byte> data) {
  return backlog_.empty() && link_.try_inject(static_cast<transport::FrameKind>(FrameKind::eager), header, data);
}

void OutgoingQueue::send_eager(const Envelope& envelope, Send& send) {
  const Bytes size = send.data().size();
  if (try_send_on_node(FrameKind::eager, to_header(envelope), send.data(), size)) return send.account_for(size);
  peer_.request_flush();
  backlog_.push_back({.kind = FrameKind::eager, .header = to_header(envelope), .send = &send});
  send_backlog();
  if (!backlog_.empty() || unpushed_) note_refusal();
}

void OutgoingQueue::send_fin_put(const Chunk& chunk, Send& send) {
  peer_.request_flush();
  backlog_.push_back({.kind = FrameKind::fin_put, .header = to_header(chunk), .send = &send});
  send_backlog();
}

void OutgoingQueue::send_control(FrameKind kind, const transport::FrameHeader& header,
                                 std::span<const std::byte> payload) {
  if (abandoned()) return;
  const auto size = static_cast<Bytes>(payload.size());
  if (!backlog_.empty()) send_backlog();
  if (backlog_.empty() && try_commit(link_, kind, header, Buffer::of_bytes(payload.data(), size), size)) {
    push_now();
  } else {
    std::ranges::copy(payload, enqueue(kind, header, payload.size()).begin());
  }
}

Bytes OutgoingQueue::send_first_fragments(const Buffer& data, Bytes end) {
  if (!on_node_ || !on_node_->has_ring() || !backlog_.empty()) return 0;  // They could fill a lane for everybody.
  Bytes offset = 0;
  while (offset < end) {
    const Bytes size = std::min(end - offset, fragment_size(data.size()));
    std::byte* payload = on_node_->reserve(size);
    if (!payload) break;
    commit(*on_node_, FrameKind::first_fragment, to_header(Chunk{.offset = offset}), data, offset,
           {payload, static_cast<std::size_t>(size)});
    offset += size;
  }
  return offset;
}

OutgoingQueue::StreamHandle OutgoingQueue::send_fragments(const Chunk& chunk, Send& send) {
  peer_.request_flush();
  return streams_.insert(streams_.end(), {&send, chunk});
}

void OutgoingQueue::end_stream(StreamHandle stream) {
  stream->send->stream_ended();
  streams_.erase(stream);
}

[[gnu::cold]] std::vector<Send*> OutgoingQueue::abandon() {
  abandoned_ = true;
  std::vector<Send*> sends;
  for (const QueuedFrame& frame : std::exchange(backlog_, {})) {
    if (frame.send) sends.push_back(frame.send);
  }
  for (const Unpushed& unpushed : std::exchange(unpushed_bytes_, {})) sends.push_back(unpushed.send);
  for (const FragmentStream& stream : std::exchange(streams_, {})) sends.push_back(stream.send);
  unpushed_ = false;
  return sends;
}

bool OutgoingQueue::flush() {
  const bool wrote = send_backlog();
  return (backlog_.empty() && flush_streams()) || wrote;
}

/// Returns true if anything was written or has left.
bool OutgoingQueue::send_backlog() {
  if (abandoned()) return !std::exchange(backlog_, {}).empty();
  const bool left = unpushed_ && push_and_tell_sends();
  bool wrote = false;
  while (!backlog_.empty()) {
    const QueuedFrame& frame = backlog_.front();
    // The far end may have exited, and neither of these frames is worth reconnecting for.
    if ((frame.kind == FrameKind::credit || frame.kind == FrameKind::match_ack) && link_.is_quiescent()) {
      peer_.flow_control().restore_owed(std::bit_cast<Chunk>(frame.header).size);
      backlog_.pop_front();
      wrote = true;
      continue;
    }
    const bool eager = frame.kind == FrameKind::eager;
    const Buffer data = eager ? frame.send->data() : Buffer::of_bytes(frame.payload.data(), std::ssize(frame.payload));
    if (!try_commit(link_, frame.kind, frame.header, data, data.size())) break;
    if (frame.send) {
      unpushed_bytes_.push_back({frame.send, eager ? data.size() : std::bit_cast<Chunk>(frame.header).size});
    }
    backlog_.pop_front();
    wrote = true;
  }
  if (wrote) push_and_tell_sends();
  return left || wrote;
}

Bytes OutgoingQueue::fragment_size(Bytes message) const {
  const transport::Link::Sizes sizes = link_.sizes();
  return message >= fewest_fragments * sizes.fragment ? sizes.fragment : std::min(sizes.fragment, sizes.eager);
}

/// Tells the receiver that the rest of the first stream will not come. Returns how many bytes that is.
Bytes OutgoingQueue::give_up_stream() {
  constexpr std::size_t longest_sentence = 512;
  const auto [send, rest] = streams_.front();
  end_stream(streams_.begin());
  const std::string sentence = failure_at_peer(*send->outcome().error).substr(0, longest_sentence);
  send_control(FrameKind::send_failed, to_header(rest), std::as_bytes(std::span(sentence)));
  unpushed_bytes_.push_back({send, rest.size});
  return rest.size;
}

bool OutgoingQueue::flush_streams() {
  Bytes written = 0;
  while (!streams_.empty() && written < most_bytes_for_each_flush) {
    auto& [send, rest] = streams_.front();
    Buffer data = send->data();
    Bytes offset = rest.offset;
    Bytes size = std::min(rest.size, fragment_size(data.size()));
    if (send->is_staged()) [[unlikely]] {
      // This comes before the reservation, which could not be given up if the driver failed.
      const std::span<const std::byte> staged = send->read_staged(rest);
      if (staged.empty()) {
        written += give_up_stream();
        continue;
      }
      size = std::min(size, std::ssize(staged));
      data = Buffer::of_bytes(staged.data(), size);
      offset = 0;
    } else if (data.size() >= base::streaming_copy_threshold && data.contiguous()) {
      base::prefetch_pages(data.data() + offset + size, std::min(size, rest.size - size));
    }
    // Raising the watermark promises the receiver this fragment, so the room for it must be reserved first.
    std::byte* payload = link_.reserve(size);
    if (!payload) break;
    if (!send->may_deliver(rest.offset + size)) {
      // The receiver has withdrawn its CTS. Room that has been reserved must be committed all the same.
      link_.commit(static_cast<transport::FrameKind>(FrameKind::no_op), {}, size);
      ++unnumbered_frames_;
      end_stream(streams_.begin());
      continue;
    }
    commit(link_, FrameKind::fragment, to_header(rest), data, offset, {payload, static_cast<std::size_t>(size)});
    written += size;
    rest.offset += size;
    rest.size -= size;
    unpushed_bytes_.push_back({send, size});
    if (rest.size == 0) end_stream(streams_.begin());
  }
  if (written > 0) push_and_tell_sends();
  return written > 0;
}

}  // namespace starling::pt2pt
