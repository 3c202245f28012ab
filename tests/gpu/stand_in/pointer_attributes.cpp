// The calls that ask what an address is.
#include <cstring>

#include "address_space.hpp"

namespace stand_in {
namespace {

/// The real driver gives this ordinal for memory that it does not know.
constexpr int invalid_ordinal = -2;

void get_attribute(PointerAttribute attribute, const Allocation* memory, void* value) {
  require(value != nullptr);
  const auto give = [value](auto result) { std::memcpy(value, &result, sizeof result); };
  const auto is = [memory](Allocation::Kind kind) -> unsigned { return memory && memory->kind == kind; };
  const Range range = !memory ? Range() : is(Allocation::Kind::mapped) ? memory->reservation : memory->range;
  switch (attribute) {
    using enum PointerAttribute;
    case context:
      return give(address_of(memory && memory->context ? memory->context->handle : nullptr));
    case memory_type:
      return give(!memory ? MemoryType::unknown : memory->on_host() ? MemoryType::host : MemoryType::device);
    case sync_memops:
      return give(unsigned{memory && memory->sync_memops});
    case buffer_id:
      return give(memory ? memory->id : 0);
    case is_managed:
      return give(is(Allocation::Kind::managed));
    case device_ordinal:
      return give(!memory ? invalid_ordinal : memory->gpu == no_gpu ? 0 : memory->gpu);
    case is_legacy_ipc_capable:
      return give(is(Allocation::Kind::device));
    case range_start:
      return give(range.start);
    case range_size:
      return give(range.size);
  }
  throw Refusal{Result::invalid_value};
}

}  // namespace

STAND_IN_EXPORT Result cuPointerGetAttributes(unsigned count, PointerAttribute* attributes, void** values,
                                              DevicePointer address) {
  return call(__func__, [&] {
    require(count > 0 && attributes != nullptr && values != nullptr);
    const Allocation* memory = address_space().holding(address);
    for (unsigned index = 0; index < count; ++index) get_attribute(attributes[index], memory, values[index]);
  });
}

STAND_IN_EXPORT Result cuPointerSetAttribute(const void* value, PointerAttribute attribute, DevicePointer address) {
  return call(__func__, [&] {
    Allocation* memory = address_space().holding(address);
    require(value != nullptr && attribute == PointerAttribute::sync_memops && memory != nullptr);
    require(memory->kind != Allocation::Kind::mapped, Result::not_supported);
    memory->sync_memops = *static_cast<const unsigned*>(value) != 0;
  });
}

STAND_IN_EXPORT void* stand_in_device_alias(DevicePointer address, std::size_t size, unsigned long long* buffer_id) {
  const std::unique_lock lock = lock_driver();
  const Allocation* memory = address_space().holding(address);
  if (!memory || memory->cpu_can_touch() || !memory->range.contains({address, size})) return nullptr;
  if (buffer_id) *buffer_id = memory->id;
  return memory->alias(address);
}

}  // namespace stand_in
