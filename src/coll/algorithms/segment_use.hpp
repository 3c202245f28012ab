// Which calls can use the shared-memory segment. A call must say so before it runs, because the calls of a communicator
// take turns in the segment, in the order in which they were made. The answer is equal on all ranks.
#pragma once

#include <algorithm>

#include "coll/algorithms/collectives.hpp"

namespace starling::coll {

enum class SegmentUse : std::uint8_t {
  never,
  always,
  /// The data is long. If the host has just two of the ranks and a CPU for each, messages are faster: they are written
  /// to the memory from which the last ones were read (transport/shm/cells.hpp), and long ones may be copied only once.
  unless_pair,
  /// The same, for data that is so long that messages are faster too if it is on a GPU.
  unless_on_device,
  /// And at this rank it is. No other rank need say the same: see Segment::note_long_device_data.
  on_device_here,
};

/// The most bytes that each of a pair of ranks passes to the other through the segment (allreduce-512B, alltoall-512B).
inline constexpr Bytes longest_exchange_of_pair = 512;

/// The same, where the data goes one way, so that a reply may not come to reuse a message's memory (bcast-2KiB,
/// habits/bcast-4KiB).
inline constexpr Bytes longest_one_way_of_pair = 2048;

inline SegmentUse for_long(Bytes size) {
  return size < shortest_on_device ? SegmentUse::unless_pair : SegmentUse::unless_on_device;
}
inline SegmentUse for_exchange(Bytes size) {
  return size <= longest_exchange_of_pair ? SegmentUse::always : for_long(size);
}
inline SegmentUse for_one_way(Bytes size) {
  return size <= longest_one_way_of_pair ? SegmentUse::always : for_long(size);
}

/// A function of the algorithm's arguments. In the v and w forms no rank knows all the sizes, so they use messages.
template <auto Algorithm>
inline constexpr auto segment_use = [](const auto&...) { return SegmentUse::never; };

template <>
inline constexpr auto segment_use<barrier> = [] { return SegmentUse::always; };

template <>
inline constexpr auto segment_use<broadcast> =
    [](const Buffer& buffer, int /*root*/) { return for_one_way(buffer.size()); };

template <>
inline constexpr auto segment_use<gather> =
    [](const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer, int /*root*/) {
      return for_one_way(send_buffer ? send_buffer->size() : receive_buffer[0].size());
    };

template <>
inline constexpr auto segment_use<scatter> =
    [](const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer, int /*root*/) {
      return for_one_way(receive_buffer ? receive_buffer->size() : send_buffer[0].size());
    };

template <>
inline constexpr auto segment_use<allgather> = [](const auto& /*send_buffer*/, const Blocks& receive_buffer) {
  return receive_buffer.regular() ? for_exchange(receive_buffer[0].size()) : SegmentUse::never;
};

template <>
inline constexpr auto segment_use<alltoall> = segment_use<allgather>;

template <>
inline constexpr auto segment_use<reduce> =
    [](const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer, const auto& /*reduction*/, int /*root*/) {
      return for_one_way(send_buffer ? send_buffer->size() : receive_buffer.size());
    };

template <>
inline constexpr auto segment_use<allreduce> =
    [](const auto& /*send_buffer*/, const Buffer& receive_buffer, const Reduction& /*reduction*/) {
      return for_exchange(receive_buffer.size());
    };

template <>
inline constexpr auto segment_use<reduce_scatter_block> = segment_use<allreduce>;

template <>
inline constexpr auto segment_use<reduce_scatter> =
    [](const auto& /*send_buffer*/, const Buffer& receive_buffer, const std::vector<Count>& counts,
       const Reduction& /*reduction*/) { return for_exchange(std::ranges::max(counts) * receive_buffer.type->size()); };

template <auto Algorithm>
SegmentUse segment_use_of(const auto&... arguments) {
  const SegmentUse use = segment_use<Algorithm>(arguments...);
  return use == SegmentUse::unless_on_device && (on_device(arguments) || ...) ? SegmentUse::on_device_here : use;
}

}  // namespace starling::coll
