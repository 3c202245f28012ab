// The inbox takes the frames of the senders that have no ring. All zeros is an empty inbox.
//
// It has a lane for every 16 processes of the host, up to 16 lanes. A sender always uses the same lane, which keeps its
// frames in order, and contends only with that lane's other senders. They have neighbouring indices, and so are likely
// to share a cache.
//
// A sender reserves a slot with one compare-and-swap of the slot's tag, which then names the sender and gives the size.
// So whenever a sender stops, the others can go on writing, and the reader can tell whose frame it is waiting for.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "transport/shm/ring.hpp"

namespace starling::transport::shm {

struct LaneSlots : RingSlots {
  /// A position that was once the first free one. It only shortens the search for that, so it may be out of date.
  alignas(contention_distance) std::atomic<RingPosition> hint;
};

/// A view of a lane's memory. A position counts all the bytes so far, and wraps.
struct Lane {
  LaneSlots* slots = nullptr;
  std::byte* data = nullptr;    ///< A payload that starts near the end runs on into spare space instead of wrapping.
  std::uint32_t data_size = 0;  ///< A power of two.

  [[nodiscard]] RingReader reader() const { return {*slots, data_size / 4, RingReader::Writers::several}; }

  /// Publishes as empty transport frames the slots that a dead sender has reserved. `from` is the reader's position.
  void cancel_reservations(int dead_sender, RingPosition from) const;

  /// Whether the sender has taken a slot at the reader's position or after it.
  [[nodiscard]] bool has_slots_of(int sender, RingPosition from) const;
};

struct alignas(4096) Inbox {
  static constexpr int senders_for_each_lane = 16;
  static constexpr int most_lanes = 16;

  /// In bytes. A lane that is the only one has twice this (crowd/alltoall-4KiB).
  static constexpr std::uint32_t lane_data_size = 128 * 1024;

  // `processes` is the number on the host.
  static int lane_count(int processes);
  static int lane_of(int sender, int processes) { return sender * lane_count(processes) / processes; }
  [[nodiscard]] Lane lane(int number, int processes);

  std::array<std::byte, most_lanes*(lane_data_size + largest_payload)> data;
  std::array<LaneSlots, most_lanes> lanes;
};

/// Writes a frame in two steps, between which the caller fills in the payload.
class LaneWriter {
 public:
  LaneWriter(const Lane& lane, std::uint16_t sender) : lane_(lane), sender_(sender) {}

  /// Returns the place for the payload. The reader takes no later frame from the lane until this one is published.
  ///
  /// It tries each slot once at most. It returns null if the lane is full, or if the other senders have filled all the
  /// room that there was when the call began. Either way the reader releases space at some time after that.
  [[nodiscard]] std::byte* reserve(std::uint32_t size);
  void publish(FrameKind kind, const FrameHeader& header, std::uint32_t size);

 private:
  Lane lane_;
  RingPosition reserved_;
  std::uint16_t sender_;
};

}  // namespace starling::transport::shm
