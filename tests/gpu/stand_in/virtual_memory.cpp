// The virtual-memory calls, with which a program reserves addresses, makes allocations and maps them as it likes.
#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <vector>

#include "address_space.hpp"

namespace stand_in {
namespace {

constexpr std::size_t granule = std::size_t{2} << 20;

struct PhysicalMemory {
  Storage storage;
  std::size_t size;
  int gpu;
};

struct VirtualMemory {
  std::map<AllocationHandle, PhysicalMemory> handles;
  std::map<DevicePointer, Range> reservations;
};

int gpu_for(const AllocationProperties* properties) {
  require(properties != nullptr && properties->type == AllocationType::pinned);
  if (properties->location.type == LocationType::device) return checked_gpu(properties->location.id);
  require(properties->location.type == LocationType::host_numa && properties->location.id >= 0);
  return no_gpu;
}

const PhysicalMemory& physical_memory(AllocationHandle handle) {
  const auto found = the<VirtualMemory>().handles.find(handle);
  if (found == the<VirtualMemory>().handles.end())
    misuse("the allocation %#llx has been released, or never existed", handle);
  return found->second;
}

Range reservation_holding(Range range) {
  const auto& reservations = the<VirtualMemory>().reservations;
  auto place = reservations.upper_bound(range.start);
  require(place != reservations.begin());
  --place;
  require(place->second.contains(range));
  return place->second;
}

/// Throws a Refusal unless the range is made of whole mappings.
std::vector<Allocation*> mappings_in(Range range) {
  std::vector<Allocation*> mappings;
  for (DevicePointer at = range.start; at < range.end(); at = mappings.back()->range.end()) {
    Allocation* mapping = address_space().starting_at(at);
    require(mapping != nullptr && mapping->kind == Allocation::Kind::mapped && range.contains(mapping->range));
    mappings.push_back(mapping);
  }
  require(!mappings.empty());
  return mappings;
}

}  // namespace

STAND_IN_EXPORT Result cuMemGetAllocationGranularity(std::size_t* size, const AllocationProperties* properties,
                                                     Granularity which) {
  return call(__func__, [&] {
    gpu_for(properties);
    require(which == Granularity::minimum || which == Granularity::recommended);
    output(size) = granule;
  });
}

STAND_IN_EXPORT Result cuMemAddressReserve(DevicePointer* address, std::size_t size, std::size_t alignment,
                                           DevicePointer /*hint*/, unsigned long long flags) {
  return call(__func__, [&] {
    require(address != nullptr && size > 0 && size % granule == 0 && std::popcount(alignment) <= 1 && flags == 0);
    const Range range = address_space().reserve(size, std::max(alignment, granule));
    the<VirtualMemory>().reservations.emplace(range.start, range);
    *address = range.start;
  });
}

STAND_IN_EXPORT Result cuMemAddressFree(DevicePointer address, std::size_t size) {
  return call(__func__, [&] {
    const Range range = reservation_holding({address, size});
    require(range.size == size && !address_space().overlapping(range));
    the<VirtualMemory>().reservations.erase(address);
    address_space().unreserve(range);
  });
}

STAND_IN_EXPORT Result cuMemCreate(AllocationHandle* handle, std::size_t size, const AllocationProperties* properties,
                                   unsigned long long flags) {
  return call(__func__, [&] {
    const int gpu = gpu_for(properties);
    require(handle != nullptr && size > 0 && size % granule == 0 && flags == 0);
    const PhysicalMemory memory{device_storage(gpu, size), size, gpu};
    *handle = next_serial_number();
    the<VirtualMemory>().handles.emplace(*handle, memory);
  });
}

STAND_IN_EXPORT Result cuMemRelease(AllocationHandle handle) {
  return call(__func__, [&] {
    physical_memory(handle);
    the<VirtualMemory>().handles.erase(handle);
  });
}

STAND_IN_EXPORT Result cuMemMap(DevicePointer address, std::size_t size, std::size_t offset, AllocationHandle handle,
                                unsigned long long flags) {
  return call(__func__, [&] {
    const PhysicalMemory& memory = physical_memory(handle);
    const Range range{address, size};
    require(address % granule == 0 && flags == 0 && !address_space().overlapping(range));
    require(offset == 0 && size == memory.size, Result::not_supported);
    address_space().add({.kind = Allocation::Kind::mapped,
                         .range = range,
                         .storage = memory.storage,
                         .gpu = memory.gpu,
                         .reservation = reservation_holding(range)});
  });
}

STAND_IN_EXPORT Result cuMemUnmap(DevicePointer address, std::size_t size) {
  return call(__func__, [&] {
    for (const Allocation* mapping : mappings_in({address, size})) address_space().remove(*mapping);
  });
}

STAND_IN_EXPORT Result cuMemSetAccess(DevicePointer address, std::size_t size, const AccessDescription* descriptions,
                                      std::size_t count) {
  return call(__func__, [&] {
    require(descriptions != nullptr && count > 0);
    for (Allocation* mapping : mappings_in({address, size})) {
      for (const auto& [location, access] : std::span(descriptions, count)) {
        require(location.type == LocationType::device, Result::not_supported);
        const int gpu = checked_gpu(location.id);
        require(mapping->gpu == no_gpu || can_map(gpu, mapping->gpu), Result::invalid_device);
        mapping->access[gpu] = access;
      }
    }
  });
}

}  // namespace stand_in
