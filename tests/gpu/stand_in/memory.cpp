// The calls that allocate and free device, pool, managed and pinned memory.
#include <algorithm>
#include <initializer_list>
#include <utility>

#include "address_space.hpp"
#include "stream.hpp"

namespace stand_in {
namespace {

using MemoryKind = Allocation::Kind;

DevicePointer allocate_on_gpu(MemoryKind kind, std::size_t size, const Context& context) {
  require(size > 0);
  Storage storage = device_storage(context.gpu, size);
  const Context* owner = kind == MemoryKind::pool ? nullptr : &context;
  return address_space().add({kind, address_space().reserve(size), std::move(storage), owner, context.gpu}).range.start;
}

std::byte* allocate_on_host(MemoryKind kind, std::size_t size) {
  const Context& context = current_context();
  require(size > 0);
  const Storage storage = host_storage(size);
  address_space().add({kind, {address_of(storage.get()), size}, storage, &context, context.gpu});
  return storage.get();
}

void free_memory(DevicePointer address, std::initializer_list<MemoryKind> kinds,
                 Result otherwise = Result::invalid_value) {
  current_context();
  const Allocation* allocation = address_space().starting_at(address);
  require(allocation != nullptr && std::ranges::count(kinds, allocation->kind) > 0, otherwise);
  address_space().remove(*allocation);
}

}  // namespace

STAND_IN_EXPORT Result cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return call(__func__, [&] {
    output(free) = memory_of_a_gpu() - storage_in_use(current_context().gpu);
    output(total) = memory_of_a_gpu();
  });
}

STAND_IN_EXPORT Result cuMemAlloc_v2(DevicePointer* address, std::size_t size) {
  return call(__func__, [&] { output(address) = allocate_on_gpu(MemoryKind::device, size, current_context()); });
}

STAND_IN_EXPORT Result cuMemAllocManaged(DevicePointer* address, std::size_t size, unsigned flags) {
  return call(__func__, [&] {
    require(flags == mem_attach_global);
    output(address) = address_of(allocate_on_host(MemoryKind::managed, size));
  });
}

STAND_IN_EXPORT Result cuMemFree_v2(DevicePointer address) {
  return call(__func__, [&] {
    if (address != 0) free_memory(address, {MemoryKind::device, MemoryKind::pool, MemoryKind::managed});
  });
}

STAND_IN_EXPORT Result cuMemAllocAsync(DevicePointer* address, std::size_t size, StreamHandle stream) {
  return call(__func__, [&] {
    const Context& context = *stream_of(stream).context;
    output(address) = size == 0 ? 0 : allocate_on_gpu(MemoryKind::pool, size, context);
  });
}

STAND_IN_EXPORT Result cuMemFreeAsync(DevicePointer address, StreamHandle stream) {
  return call(__func__, [&] {
    stream_of(stream).finish();
    if (address != 0) free_memory(address, {MemoryKind::device, MemoryKind::pool});
  });
}

STAND_IN_EXPORT Result cuMemHostAlloc(void** address, std::size_t size, unsigned flags) {
  return call(__func__, [&] {
    require(flags <= (host_alloc_portable | host_alloc_device_map));
    output(address) = allocate_on_host(MemoryKind::pinned, size);
  });
}

STAND_IN_EXPORT Result cuMemFreeHost(void* address) {
  return call(__func__, [&] {
    if (address) free_memory(address_of(address), {MemoryKind::pinned});
  });
}

STAND_IN_EXPORT Result cuMemHostRegister_v2(void* address, std::size_t size, unsigned flags) {
  return call(__func__, [&] {
    const Context& context = current_context();
    const Range range{address_of(address), size};
    require(address != nullptr && size > 0 && flags <= (host_register_portable | host_register_device_map));
    require(!address_space().is_device_address(range.start));
    require(!address_space().overlapping(range), Result::host_memory_already_registered);
    const Storage borrowed(Storage(), static_cast<std::byte*>(address));
    address_space().add({MemoryKind::registered, range, borrowed, &context, context.gpu});
  });
}

STAND_IN_EXPORT Result cuMemHostUnregister(void* address) {
  return call(__func__,
              [&] { free_memory(address_of(address), {MemoryKind::registered}, Result::host_memory_not_registered); });
}

}  // namespace stand_in
