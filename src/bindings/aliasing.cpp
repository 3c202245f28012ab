#include "bindings/aliasing.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace starling::bindings {
namespace {

/// For buffers with the same start.
bool certainly_same_bytes(const Buffer& first, const Buffer& second) {
  return first.size() == second.size() && (first.type == second.type || (first.contiguous() && second.contiguous()));
}

}  // namespace

bool same_start(const Buffer& buffer, const Blocks& blocks) {
  if (blocks.regular()) return same_start(buffer, blocks[0]);
  return std::ranges::any_of(blocks.listed(), [&](const Buffer& block) { return same_start(buffer, block); });
}

void refuse_aliased_buffers() {
  fail(ErrorClass::buffer, "sendbuf and recvbuf are the same memory. Use two buffers, or MPI_IN_PLACE");
}

void resolve_aliasing(OrInPlace<Buffer>& own, const Blocks& blocks, const comm::Communicator& communicator) {
  if (!own) return;
  if (!communicator.inter()) {
    if (const Buffer slot = blocks[communicator.rank()]; same_start(*own, slot)) {
      if (!Abi::lenient || !certainly_same_bytes(*own, slot)) refuse_aliased_buffers();
      return own.reset();
    }
  }
  if (same_start(*own, blocks)) refuse_aliased_buffers();
}

}  // namespace starling::bindings
