// The addresses that the driver knows, and what lies behind each.
//
// Device addresses come from a reserved range that has no access rights. So the CPU faults on them and system calls
// give EFAULT, while the stand-in's own copies and kernels go to the allocation's storage.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

#include "context.hpp"
#include "device.hpp"
#include "range_allocator.hpp"
#include "storage.hpp"

namespace stand_in {

struct Range {
  DevicePointer start = 0;
  std::size_t size = 0;

  [[nodiscard]] DevicePointer end() const { return start + size; }
  [[nodiscard]] bool contains(Range other) const {
    return other.size <= size && other.start - start <= size - other.size;
  }
  [[nodiscard]] bool overlaps(Range other) const { return start < other.end() && other.start < end(); }
};

struct Allocation {
  enum class Kind { device, pool, mapped, imported, managed, pinned, registered };

  Kind kind;
  Range range;
  Storage storage;
  const Context* context = nullptr;  ///< Null for memory from a pool or from cuMemMap, which outlives any context.
  int gpu = 0;                       ///< This is `no_gpu` for host memory from cuMemMap.
  std::uint64_t id = next_serial_number();
  Range reservation{};                     ///< Only memory from cuMemMap has this.
  std::array<Access, most_gpus> access{};  ///< Likewise. It says what each GPU may do.
  bool sync_memops = false;

  [[nodiscard]] bool cpu_can_touch() const { return kind >= Kind::managed; }
  [[nodiscard]] bool on_host() const { return kind >= Kind::pinned || gpu == no_gpu; }
  [[nodiscard]] std::byte* alias(DevicePointer address) const { return storage.get() + (address - range.start); }

  /// Whether a kernel in this context may read, or write.
  [[nodiscard]] bool allows(const Context& user, Access wanted) const;
};

class AddressSpace {
 public:
  AddressSpace();

  /// Takes device addresses. The few bytes after them stay unused, so that an overrun never lands in a neighbour.
  Range reserve(std::size_t size, std::size_t alignment = 256);
  void unreserve(Range range);
  [[nodiscard]] bool is_device_address(DevicePointer address) const { return device_range_.contains({address, 1}); }

  Allocation& add(const Allocation& allocation);

  /// Aborts if a copy that uses the memory has not been waited for.
  void remove(const Allocation& allocation);
  void remove_all_of(const Context& context);

  // These give null if there is no such allocation.
  [[nodiscard]] Allocation* holding(DevicePointer address) { return overlapping({address, 1}); }
  [[nodiscard]] Allocation* overlapping(Range range);
  [[nodiscard]] Allocation* starting_at(DevicePointer address);

  [[nodiscard]] const std::map<DevicePointer, Allocation>& all() const { return allocations_; }

 private:
  Range device_range_;
  RangeAllocator addresses_;
  std::map<DevicePointer, Allocation> allocations_;
};

inline AddressSpace& address_space() { return the<AddressSpace>(); }

}  // namespace stand_in
