#include "transport/shm/inbox.hpp"

#include <algorithm>

namespace starling::transport::shm {
namespace {

RingPosition after(RingPosition position, std::uint32_t size) {
  return {position.slots + 1, position.bytes + space_for(size)};
}

bool is_taken(SlotTag tag, RingPosition position) {
  return tag.phase == RingSlots::reserved_phase(position.slots) ||
         tag.phase == RingSlots::published_phase(position.slots);
}

std::byte* payload_at(const Lane& lane, RingPosition position, std::uint32_t size) {
  return size <= largest_inline_payload ? (*lane.slots)[position.slots].payload.data()
                                        : lane.data + (position.bytes & (lane.data_size - 1));
}

void publish_at(const Lane& lane, RingPosition position, std::uint16_t sender, FrameKind kind,
                const FrameHeader& header, std::uint32_t size) {
  if (size > largest_inline_payload) {
    (*lane.slots)[position.slots].set_location(payload_at(lane, position, size), after(position, size).bytes, false);
  }
  lane.slots->publish(position.slots, sender, kind, header, size);
}

}  // namespace

void Lane::cancel_reservations(int dead_sender, RingPosition from) const {
  for (RingPosition position = from;;) {
    const SlotTag tag = (*slots)[position.slots].tag.load(std::memory_order_relaxed);
    if (!is_taken(tag, position)) return;
    if (tag.sender == dead_sender && tag.phase == RingSlots::reserved_phase(position.slots)) {
      publish_at(*this, position, tag.sender, transport_frame, {}, tag.size);
    }
    position = after(position, tag.size);
  }
}

bool Lane::has_slots_of(int sender, RingPosition from) const {
  for (RingPosition position = from;;) {
    const SlotTag tag = (*slots)[position.slots].tag.load(std::memory_order_relaxed);
    if (!is_taken(tag, position)) return false;
    if (tag.sender == sender) return true;
    position = after(position, tag.size);
  }
}

int Inbox::lane_count(int processes) {
  return std::min((processes + senders_for_each_lane - 1) / senders_for_each_lane, most_lanes);
}

Lane Inbox::lane(int number, int processes) {
  return {&lanes[number], &data[number * (lane_data_size + largest_payload)],
          lane_count(processes) == 1 ? 2 * lane_data_size : lane_data_size};
}

std::byte* LaneWriter::reserve(std::uint32_t size) {
  LaneSlots& slots = *lane_.slots;
  RingPosition position = slots.hint.load(std::memory_order_relaxed);
  // Acquire order: the reader has finished with what it released.
  const RingPosition released = slots.released.load(std::memory_order_acquire);
  if (position.slots - released.slots > RingSlots::count) position = released;

  while (position.slots - released.slots < RingSlots::count &&
         position.bytes + space_for(size) - released.bytes <= lane_.data_size) {
    std::atomic<SlotTag>& word = slots[position.slots].tag;
    const SlotTag own{transport_frame, RingSlots::reserved_phase(position.slots), static_cast<std::uint16_t>(size),
                      sender_};
    SlotTag tag = word.load(std::memory_order_relaxed);
    if (tag.phase == RingSlots::free_phase(position.slots) &&
        word.compare_exchange_strong(tag, own, std::memory_order_relaxed)) {
      reserved_ = position;
      slots.hint.store(after(position, size), std::memory_order_relaxed);
      return payload_at(lane_, position, size);
    }
    if (!is_taken(tag, position)) break;  // The other senders have gone a whole lap since this call began.
    position = after(position, tag.size);
  }
  return nullptr;
}

void LaneWriter::publish(FrameKind kind, const FrameHeader& header, std::uint32_t size) {
  publish_at(lane_, reserved_, sender_, kind, header, size);
}

}  // namespace starling::transport::shm
