#include "address_space.hpp"

#include <sys/mman.h>

#include "stream.hpp"

namespace stand_in {
namespace {

constexpr std::size_t device_range_size = std::size_t{64} << 30;
constexpr std::size_t red_zone = 256;

Range reserve_device_range() {
  void* start = ::mmap(nullptr, device_range_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) misuse("there is no room for the GPUs' addresses");
  return {address_of(start), device_range_size};
}

std::size_t with_red_zone(std::size_t size) { return round_up(size, red_zone) + red_zone; }

}  // namespace

bool Allocation::allows(const Context& user, Access wanted) const {
  if (kind == Kind::mapped) return access[user.gpu] >= wanted;
  if (kind == Kind::pool) return gpu == user.gpu;
  return cpu_can_touch() || context == &user;
}

AddressSpace::AddressSpace()
    : device_range_(reserve_device_range()), addresses_(device_range_.start + red_zone, device_range_.end()) {}

Range AddressSpace::reserve(std::size_t size, std::size_t alignment) {
  require(size < device_range_size, Result::out_of_memory);
  return {addresses_.take(with_red_zone(size), alignment), size};
}

void AddressSpace::unreserve(Range range) { addresses_.give_back(range.start, with_red_zone(range.size)); }

Allocation& AddressSpace::add(const Allocation& allocation) {
  return allocations_.emplace(allocation.range.start, allocation).first->second;
}

void AddressSpace::remove(const Allocation& allocation) {
  const Range range = allocation.range;
  prepare_to_free(range);
  if (!allocation.cpu_can_touch() && allocation.kind != Allocation::Kind::mapped) unreserve(range);
  allocations_.erase(range.start);
}

void AddressSpace::remove_all_of(const Context& context) {
  for (auto next = allocations_.begin(); next != allocations_.end();) {
    const Allocation& allocation = (next++)->second;
    if (allocation.context == &context) remove(allocation);
  }
}

Allocation* AddressSpace::overlapping(Range range) {
  auto place = allocations_.lower_bound(range.end());
  if (place == allocations_.begin()) return nullptr;
  --place;
  return place->second.range.overlaps(range) ? &place->second : nullptr;
}

Allocation* AddressSpace::starting_at(DevicePointer address) {
  const auto found = allocations_.find(address);
  return found == allocations_.end() ? nullptr : &found->second;
}

void destroy_memory_of(const Context& context) { address_space().remove_all_of(context); }

}  // namespace stand_in
