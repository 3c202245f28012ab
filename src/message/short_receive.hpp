// The blocking receive of a short message, which needs no request.
#pragma once

#include <bit>
#include <cstdint>

#include "message/fold.hpp"
#include "message/lingering.hpp"
#include "message/request.hpp"

namespace starling::message {

/// With nothing posted or unexpected, the next frame on the sender's ring is the only thing that could match, unless
/// another thread is about. Nothing is consumed if that turns out to be anything else.
[[gnu::always_inline]] inline bool receive_from_ring(Matcher& matcher, job::Process sender, Selector selector,
                                                     const Buffer& room, const Fold& fold, Status& status) {
  if (!matcher.empty()) return false;
  Peer& peer = (*peers)[sender];
  transport::shm::Reader* ring = peer.nearby() ? peer.nearby()->incoming_ring() : nullptr;
  if (!ring || !linger([ring] { return ring->ready(); })) return false;

  const transport::Frame frame = ring->front(sender);
  const auto envelope = std::bit_cast<Envelope>(frame.header);
  const auto size = static_cast<Bytes>(frame.payload.size());
  if (static_cast<FrameKind>(frame.kind) != FrameKind::eager || envelope.context != matcher.context() ||
      envelope.mark.wants_receipt() || (envelope.tag != selector.tag && selector.tag != any_tag) ||
      size > room.size() || (size < room.size() && !room.contiguous())) {
    return false;
  }
  fold.store(frame.payload, room, 0);
  peers->transports().shared_memory().pop(*ring);
  ++peer.last_heard;
  peer.repay(size);
  status = {.source = envelope.source, .tag = envelope.tag, .size = size, .mark = envelope.mark};
  return true;
}

}  // namespace starling::message
