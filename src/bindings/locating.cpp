#include "bindings/locating.hpp"

#include <optional>

#include "check/findings.hpp"
#include "check/memory_kinds.hpp"

namespace starling::bindings {

[[gnu::noinline]] gpu::Device* device_at(std::uintptr_t address, const datatype::Datatype& type,
                                         const comm::AssertedMemoryKinds* assertion) {
  const bool checks_assertion = assertion && check::enabled();
  if (assertion && assertion->exclude_devices() && !checks_assertion) return nullptr;
  const std::uintptr_t start = address + type.true_lower_bound();
  const gpu::Location location = gpu::locate(start);
  if (checks_assertion) check::check_memory_kind(location, *assertion);
  if (address == 0 && !type.contiguous(1) && gpu::locate(start + type.true_extent() - 1).device != location.device) {
    fail(ErrorClass::buffer,
         "the datatype's addresses are partly on a GPU and partly elsewhere. Send the parts separately");
  }
  return location.device;
}

void locate_blocks(coll::Blocks& blocks, BlockPlaces places, const comm::AssertedMemoryKinds* assertion) {
  std::optional<gpu::Device*> device;
  for (Buffer& block : blocks.stored()) {
    if (block.size() == 0) continue;
    if (!device || places == BlockPlaces::anywhere) device = device_at(block.address, *block.type, assertion);
    block.device = *device;
  }
}

}  // namespace starling::bindings
