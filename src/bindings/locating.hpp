// Finds out which memory a user's buffer is in. This is the one place that does so, once for each argument, and it asks
// a driver only about the buffer's first byte, or with MPI_BOTTOM its last too. Everything below goes by
// Buffer::device.
#pragma once

#include <cstddef>

#include "coll/algorithms/blocks.hpp"
#include "comm/communicator.hpp"
#include "datatype/buffer.hpp"
#include "gpu/drivers.hpp"
#include "tool/call.hpp"

namespace starling::bindings {

/// `subject` is the communicator, window or file of the call, or null if it has none.
template <typename Subject>
const comm::AssertedMemoryKinds* assertion_of(const Subject& subject) {
  if constexpr (requires { subject.asserted_memory_kinds(); }) {
    return &subject.asserted_memory_kinds();
  } else if constexpr (requires { subject->comm(); }) {
    const auto* communicator = static_cast<const comm::Communicator*>(subject->comm());
    return communicator ? &communicator->asserted_memory_kinds() : nullptr;
  } else {
    return subject;
  }
}

/// Throws an Error of class buffer if a datatype of absolute addresses has its two ends in different memories.
gpu::Device* device_at(std::uintptr_t address, const datatype::Datatype& type,
                       const comm::AssertedMemoryKinds* assertion);

[[gnu::always_inline]] inline Buffer located(Buffer buffer, const auto& subject) {
  if (gpu::may_be_in_use() && buffer.size() > 0) [[unlikely]] {
    buffer.device = device_at(buffer.address, *buffer.type, assertion_of(subject));
  }
  return buffer;
}

/// The blocks of the v forms lie in one buffer. Those of the w forms can lie anywhere.
enum class BlockPlaces : bool { together, anywhere };

void locate_blocks(coll::Blocks& blocks, BlockPlaces places, const comm::AssertedMemoryKinds* assertion);

[[gnu::always_inline]] inline coll::Blocks located(coll::Blocks blocks, const comm::Communicator& communicator,
                                                   BlockPlaces places = BlockPlaces::together) {
  if (gpu::may_be_in_use()) [[unlikely]] {
    locate_blocks(blocks, places, assertion_of(communicator));
  }
  return blocks;
}

/// Whether the entry point of a fast procedure (see README.md) must record the call or locate its buffers.
[[gnu::always_inline]] inline bool needs_general_path() {
  return __builtin_expect(tool::instrumented(), false) || __builtin_expect(gpu::may_be_in_use(), false);
}

/// Takes the place of `located` on the fast path.
template <typename Data>
[[gnu::always_inline]] inline Data on_host(Data data, const auto&... /*subject*/) {
  return data;
}

}  // namespace starling::bindings
