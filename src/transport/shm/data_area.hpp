// The space for a ring's long payloads, as its one writer sees it. Payloads are freed in the order of their allocation.
//
// Only a prefix of the area is in use, and so takes memory. When a payload does not fit, that prefix doubles, or
// grows at once to the shortest lap, so that the page faults are not spread over the first thousands of messages.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/memory_advice.hpp"
#include "transport/shm/slot.hpp"

namespace starling::transport::shm {

class DataArea {
 public:
  DataArea() = default;

  /// The size is a power of two. Until `shortest_lap` bytes are in use, the area grows where it could have wrapped.
  DataArea(std::span<std::byte> memory, std::uint32_t shortest_lap) : memory_(memory), shortest_lap_(shortest_lap) {}

  /// The offset at which the newest payload ends.
  [[nodiscard]] std::uint32_t head() const { return head_; }

  /// `tail` is the offset at which the newest payload that has been freed ends. Returns null if there is no room.
  [[nodiscard]] std::byte* allocate(std::uint32_t size, std::uint32_t tail) {
    if (tail > skipped_) skipped_ = 0;
    // The head never catches up with the tail, because the two are equal in an empty area.
    if (head_ < tail) {
      if (head_ + size >= tail) return nullptr;
    } else if (head_ + size > used_) {
      if (size >= tail || skipped_ != 0 || used_ < shortest_lap_) return nullptr;
      head_ = 0;
    }
    head_ += size;
    return &memory_[head_ - size];
  }

  /// Returns false if the whole area is in use already.
  [[nodiscard]] bool grow(std::uint32_t tail) {
    if (used_ == memory_.size()) return false;
    if (head_ < tail) head_ = skipped_ = used_;
    // One call is faster than a fault for each page. Older kernels refuse the advice, with no other effect.
    const std::uint32_t wanted = std::max(2 * used_, shortest_lap_);
    ::madvise(&memory_[used_], wanted - used_, MADV_POPULATE_WRITE);
    used_ = wanted;
    return true;
  }

 private:
  std::span<std::byte> memory_;
  std::uint32_t shortest_lap_ = 0;
  std::uint32_t used_ = largest_payload;
  std::uint32_t head_ = 0;

  /// If the head had wrapped when the area grew, it skipped to this offset. Any of the bytes before it may hold a
  /// payload until the tail has passed it.
  std::uint32_t skipped_ = 0;
};

}  // namespace starling::transport::shm
