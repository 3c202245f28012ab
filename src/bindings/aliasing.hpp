// A collective's send and receive buffers that are the same memory, which the standard forbids. They are refused,
// except that a lenient ABI takes them for MPI_IN_PLACE where that is all that they can mean.
#pragma once

#include "bindings/abi.hpp"
#include "coll/algorithms/blocks.hpp"
#include "coll/algorithms/collectives.hpp"
#include "comm/communicator.hpp"

namespace starling::bindings {

using coll::Blocks;
using coll::OrInPlace;

/// True only if the buffers certainly share a byte. Buffers with one address and different datatypes or
/// displacements may well be disjoint.
[[gnu::always_inline]] inline bool same_start(const Buffer& first, const Buffer& second) {
  return first.start() == second.start() && first.size() > 0 && second.size() > 0;
}
bool same_start(const Buffer& buffer, const Blocks& blocks);
[[gnu::always_inline]] inline bool same_start(const Blocks& first, const Blocks& second) {
  if (first.regular()) return same_start(first[0], second[0]);
  for (int peer = 0; peer < std::ssize(first.listed()); ++peer) {
    if (same_start(first[peer], second[peer])) return true;
  }
  return false;
}

[[noreturn, gnu::cold]] void refuse_aliased_buffers();

/// For reductions, whose buffers have one datatype.
[[gnu::always_inline]] inline void resolve_aliasing(OrInPlace<Buffer>& data, const Buffer& result,
                                                    const comm::Communicator& communicator) {
  if (!data || !same_start(*data, result)) return;
  if (!Abi::lenient || communicator.inter()) refuse_aliased_buffers();
  data.reset();
}

/// For all-to-alls. Open MPI may overwrite a block before it has sent it, so no program can rely on the result.
[[gnu::always_inline]] inline void resolve_aliasing(const OrInPlace<Blocks>& data, const Blocks& receive_blocks,
                                                    const comm::Communicator& /*communicator*/) {
  if (data && same_start(*data, receive_blocks)) refuse_aliased_buffers();
}

/// For gathers and scatters, in which a rank may pass its own block instead of MPI_IN_PLACE.
void resolve_aliasing(OrInPlace<Buffer>& own, const Blocks& blocks, const comm::Communicator& communicator);
inline void resolve_aliasing(const Blocks& blocks, OrInPlace<Buffer>& own, const comm::Communicator& communicator) {
  resolve_aliasing(own, blocks, communicator);
}

}  // namespace starling::bindings
