// The count of frames by which a deadlock is proved. job/supervision.hpp has the proof.
#pragma once

#include <cstdint>

namespace starling::diagnosis {

struct FrameBalance {
  /// The frames that this rank has sent within its job, less those that it has handled, each weighted by a hash of its
  /// sender and receiver. It is offset on purpose while the rank has data to send or read, or is quiescing, so that the
  /// sum over all ranks cannot be zero. Peers that have ended are left out.
  std::uint64_t balance = 0;

  /// All the frames that it has sent or handled. This stays the same only while the rank is idle.
  std::uint64_t total = 0;
};

FrameBalance count_frames();

}  // namespace starling::diagnosis
