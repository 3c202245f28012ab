#include "transport/fabric/registration_cache.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/system_file.hpp"
#include "job/control_groups.hpp"
#include "transport/fabric/open.hpp"
#include "transport/fabric/provider_choice.hpp"

namespace starling::transport::fabric {
namespace {

/// A GPU's driver does not report a free, so a rank that polls asks this often. That costs one query for each entry.
constexpr std::chrono::milliseconds device_check_interval{100};

/// With these the adapter's library marks registered pages MADV_DONTFORK, and a child that touches one crashes.
bool children_lack_registered_pages() {
  constexpr std::array names{"RDMAV_FORK_SAFE", "IBV_FORK_SAFE", "CXI_FORK_SAFE", "CXI_FORK_SAFE_HP"};
  return is_switched_on("FI_EFA_FORK_SAFE") ||
         std::ranges::any_of(names, [](const char* name) { return std::getenv(name) != nullptr; });
}

std::size_t lockable_bytes() {
  rlimit locked{};
  ::getrlimit(RLIMIT_MEMLOCK, &locked);
  return locked.rlim_cur;
}

/// A resource manager usually puts all of a job's ranks on a host under one limit.
std::size_t share_of_memory(int ranks_on_host) {
  const auto installed = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return std::min<std::size_t>(installed, job::own_memory_limit().value_or(installed)) / ranks_on_host;
}

}  // namespace

RegistrationCache::RegistrationCache(Registrar registrar, std::size_t most_host_bytes)
    : registrar_(registrar),
      most_host_bytes_(most_host_bytes),
      most_device_bytes_(base::parse_number<std::size_t>(fabric_gpu_cache_setting.read()).value_or(0) << 20),
      monitor_(most_host_bytes > 0 && registrar.pins_memory() ? MemoryMonitor::start() : nullptr) {}

std::shared_ptr<MemoryRegion> RegistrationCache::find_or_register(std::span<const std::byte> memory,
                                                                  std::uint64_t access, gpu::Device* device) {
  return device ? on_device(memory, access, *device) : on_host(memory, access);
}

void RegistrationCache::clear() {
  entries_.clear();
  next_device_check_.reset();
  restarts_monitor_ |= monitor_ != nullptr;
  monitor_.reset();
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
  if (std::exchange(restarts_monitor_, false)) monitor_ = MemoryMonitor::start();
  Entry wanted{AddressRange::of(memory), access};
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
  Entry wanted{AddressRange::of(memory), access, &device, allocation->id};
  if (std::shared_ptr<MemoryRegion> region = find(wanted)) return region;

  drop_freed_on_devices();
  wanted.region = register_or_make_room(wanted, [&] { return registrar_.register_on_device(memory, access, device); });
  if (wanted.region && memory.size() <= most_device_bytes_) {
    add(wanted);
    next_device_check_ = base::Clock::now() + device_check_interval;
  }
  return wanted.region;
}

void RegistrationCache::add(Entry entry) {
  const bool is_on_device = entry.device != nullptr;
  const auto is_alike = [&](const Entry& each) { return (each.device != nullptr) == is_on_device; };
  entry.last_use = ++uses_;
  entries_.push_back(std::move(entry));

  const std::size_t most_bytes = is_on_device ? most_device_bytes_ : most_host_bytes_;
  std::size_t bytes = 0;
  for (const Entry& each : entries_) bytes += is_alike(each) ? each.range.size() : 0;
  while (bytes > most_bytes || entries_.size() > most_entries) {
    const bool needs_bytes = bytes > most_bytes;
    const auto oldest = std::ranges::min_element(
        entries_, {}, [&](const Entry& each) { return std::pair(needs_bytes && !is_alike(each), each.last_use); });
    bytes -= is_alike(*oldest) ? oldest->range.size() : 0;
    entries_.erase(oldest);
  }
}

/// A registration can keep freed memory from being used again.
void RegistrationCache::drop_freed_on_devices() {
  std::erase_if(entries_, [&](const Entry& entry) {
    if (!entry.device) return false;
    const auto now = registrable_allocation({reinterpret_cast<std::byte*>(entry.range.start), 1}, *entry.device);
    return !now || now->id != entry.allocation;
  });
  const bool any_left = std::ranges::any_of(entries_, [](const Entry& entry) { return entry.device != nullptr; });
  next_device_check_ = any_left ? std::optional(base::Clock::now() + device_check_interval) : std::nullopt;
}

void RegistrationCache::drop_changed() {
  for (const AddressRange change : monitor_->take_changes()) {
    std::erase_if(entries_, [&](const Entry& entry) { return !entry.allocation && entry.range.overlaps(change); });
  }
}

std::size_t pinnable_host_bytes(int ranks_on_host) {
  // The cache and the sends that wait to be read may each take this much. The rest of the limit is for windows, for
  // Starling's buffers, and for those that a provider pins as it connects.
  return std::min(lockable_bytes(), share_of_memory(ranks_on_host)) / 4;
}

std::size_t exposable_host_bytes(int ranks_on_host) {
  return children_lack_registered_pages() ? 0 : std::min(lockable_bytes() / 4, share_of_memory(ranks_on_host) / 2);
}

bool may_cache_host_memory() {
  return !std::getenv("FI_MR_CACHE_MONITOR") && !may_use_opx() && !children_lack_registered_pages();
}

}  // namespace starling::transport::fabric
