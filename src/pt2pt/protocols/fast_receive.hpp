// The one fast receive, for MPI_Recv and the blocking collectives: a short message goes straight from its on-node
// sender's ring, or from the inbox, to the receive buffer, with no request and no matching queue.
#pragma once

#include <bit>

#include "progress/wait.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/fused_reduction.hpp"

namespace starling::pt2pt {

/// Spin-waits for the sender's next frame, and receives it if it is a matching eager message that fits. Otherwise it
/// returns false with nothing consumed, and the caller posts a Receive.
///
/// This keeps the standard's order because both of the matcher's queues are empty, so that only the next frame from
/// the sender can match. That does not hold if another thread could be in MPI.
[[gnu::always_inline]] inline bool try_fast_receive(Matcher& matcher, job::Process sender, int tag,
                                                    const Buffer& buffer, const FusedReduction& fused, Status& status) {
  if (base::concurrent() || !matcher.empty() || buffer.on_device()) return false;
  if (progress::has_faults() && matcher.revocation()) return false;
  Peer& peer = peer_of(sender);
  const transport::shm::Link* link = peer.on_node();
  if (!link) return false;
  transport::shm::RingReader* ring = link->incoming_ring() ? link->incoming_ring() : &link->incoming_lane();
  if (!progress::spin_wait([ring] { return ring->ready(); }) || !link->sent_oldest_frame_of(*ring)) return false;

  const transport::Frame frame = ring->front(sender);
  const auto envelope = std::bit_cast<Envelope>(frame.header);
  const auto size = static_cast<Bytes>(frame.payload.size());
  if (static_cast<FrameKind>(frame.kind) != FrameKind::eager || envelope.context != matcher.context() ||
      (envelope.tag != tag && tag != any_tag) || size > buffer.size() ||
      (size < buffer.size() && !buffer.contiguous())) {
    return false;
  }
  fused.store(frame.payload, buffer, 0);
  progress::engine().transports().shared_memory().pop(*ring);
  const MessageNumber number = peer.count_message_received();
  if (envelope.flags.wants_match_ack()) [[unlikely]] {
    peer.send_match_ack(number);
  }
  peer.eager_consumed(size);
  status = {.source = envelope.source, .tag = envelope.tag, .size = size, .flags = envelope.flags};
  return true;
}

}  // namespace starling::pt2pt
