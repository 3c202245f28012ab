#include "transport/fabric/registration_cache.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "transport/fabric/provider_choice.hpp"

namespace starling::transport::fabric {

RegistrationCache::RegistrationCache(Registrar registrar, std::size_t most_host_bytes)
    : registrar_(registrar),
      most_host_bytes_(most_host_bytes),
      monitor_(most_host_bytes > 0 && registrar.pins_memory() ? MemoryMonitor::start() : nullptr) {}

std::shared_ptr<MemoryRegion> RegistrationCache::find_or_register(std::span<const std::byte> memory,
                                                                  std::uint64_t access, gpu::Device* device) {
  return device ? on_device(memory, access, *device) : on_host(memory, access);
}

std::shared_ptr<MemoryRegion> RegistrationCache::find(const Entry& wanted) {
  const auto entry = std::ranges::find_if(entries_, [&](const Entry& each) {
    return each.range.contains(wanted.range) && (wanted.access & ~each.access) == 0 &&
           each.allocation == wanted.allocation;
  });
  if (entry == entries_.end()) return nullptr;
  entry->last_use = ++uses_;
  return entry->region;
}

/// A failure may be for want of lockable memory, or of a GPU's window on the bus, which idle entries take up.
std::shared_ptr<MemoryRegion> RegistrationCache::register_or_make_room(const Entry& wanted, const auto& attempt) {
  if (std::shared_ptr<MemoryRegion> region = attempt()) return region;
  const auto is_in_the_way = [&](const Entry& entry) {
    return entry.allocation.has_value() == wanted.allocation.has_value() && entry.region.use_count() == 1;
  };
  return std::erase_if(entries_, is_in_the_way) > 0 ? attempt() : nullptr;
}

std::shared_ptr<MemoryRegion> RegistrationCache::on_host(std::span<const std::byte> memory, std::uint64_t access) {
  Entry wanted{AddressRange::of(memory), access, std::nullopt};
  bool cacheable = monitor_ && memory.size() <= most_host_bytes_ && !monitor_->is_changing();
  if (cacheable) {
    drop_changed();
    if (std::shared_ptr<MemoryRegion> region = find(wanted)) return region;
    // The watch begins before the pages are pinned, so that no change falls between the two.
    cacheable = monitor_->watch(wanted.range);
  }
  wanted.region = register_or_make_room(wanted, [&] { return registrar_.register_on_host(memory, access); });
  if (wanted.region && cacheable) add(wanted);
  return wanted.region;
}

std::shared_ptr<MemoryRegion> RegistrationCache::on_device(std::span<const std::byte> memory, std::uint64_t access,
                                                           gpu::Device& device) {
  const std::optional<gpu::Allocation> allocation = registrable_allocation(memory, device);
  if (!allocation) return nullptr;
  Entry wanted{AddressRange::of(memory), access, allocation->id};
  if (std::shared_ptr<MemoryRegion> region = find(wanted)) return region;

  // A registration can keep freed memory from being used again, and the driver does not report a free.
  std::erase_if(entries_, [&](const Entry& entry) {
    if (!entry.allocation) return false;
    const auto now = registrable_allocation({reinterpret_cast<std::byte*>(entry.range.start), 1}, device);
    return !now || now->id != entry.allocation;
  });
  wanted.region = register_or_make_room(wanted, [&] { return registrar_.register_on_device(memory, access, device); });
  if (wanted.region) add(wanted);
  return wanted.region;
}

void RegistrationCache::add(Entry entry) {
  entry.last_use = ++uses_;
  entries_.push_back(std::move(entry));
  std::size_t host_bytes = 0;
  for (const Entry& each : entries_) host_bytes += each.allocation ? 0 : each.range.size();
  while (host_bytes > most_host_bytes_ || entries_.size() > most_entries) {
    const bool needs_host_bytes = host_bytes > most_host_bytes_;
    const auto oldest = std::ranges::min_element(entries_, {}, [&](const Entry& each) {
      return std::pair(needs_host_bytes && each.allocation.has_value(), each.last_use);
    });
    host_bytes -= oldest->allocation ? 0 : oldest->range.size();
    entries_.erase(oldest);
  }
}

void RegistrationCache::drop_changed() {
  for (const AddressRange change : monitor_->take_changes()) {
    std::erase_if(entries_, [&](const Entry& entry) { return !entry.allocation && entry.range.overlaps(change); });
  }
}

std::size_t pinnable_host_bytes(int ranks_on_host) {
  // The cache and the sends that wait to be read may each take this much. The rest of the limit is for Starling's
  // buffers, and for those that a provider pins as it connects.
  constexpr std::size_t share = 4;
  rlimit locked{};
  ::getrlimit(RLIMIT_MEMLOCK, &locked);
  const auto memory = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return std::min<std::size_t>(locked.rlim_cur, memory / ranks_on_host) / share;
}

bool may_cache_host_memory() { return !std::getenv("FI_MR_CACHE_MONITOR") && !may_use_opx(); }

}  // namespace starling::transport::fabric
