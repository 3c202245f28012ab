#include "bindings/locating.hpp"

#include <optional>

#include "check/findings.hpp"
#include "check/memory_kinds.hpp"

namespace starling::bindings {

[[gnu::noinline]] gpu::Device* device_at(std::uintptr_t address, const comm::AssertedMemoryKinds* assertion) {
  if (assertion && check::enabled()) [[unlikely]] {
    const gpu::Location location = gpu::locate(address);
    check::check_memory_kind(location, *assertion);
    return location.device;
  }
  return assertion && assertion->exclude_devices() ? nullptr : gpu::locate(address).device;
}

void locate_blocks(coll::Blocks& blocks, BlockPlaces places, const comm::AssertedMemoryKinds* assertion) {
  std::optional<gpu::Device*> device;
  for (Buffer& block : blocks.stored()) {
    if (block.size() == 0) continue;
    if (!device || places == BlockPlaces::anywhere) device = device_at(block.start(), assertion);
    block.device = *device;
  }
}

}  // namespace starling::bindings
