#include "gpu/ipc_cache.hpp"

#include "base/setting.hpp"
#include "base/system_file.hpp"

namespace starling::gpu {
namespace {

const base::TextSetting ipc_cache_setting{
    "STARLING_GPU_IPC_CACHE",
    {"a whole number of MiB", [](std::string_view text) { return base::parse_number<std::uint32_t>(text).has_value(); },
     "2048"},
    "How many MiB of other ranks' GPU memory a rank keeps mapped between messages. Memory that its owner has freed "
    "stays taken while it is mapped."};

/// This bounds both the handles and the mappings.
constexpr std::size_t most_entries = 1024;

/// An allocation that is too large to be cached is mapped for each message, which takes about as long as staging this
/// share of it.
constexpr std::uint64_t least_share_of_uncached = 128;

}  // namespace

IpcCache::IpcCache(Context& context)
    : context_(context), capacity_(base::parse_number<std::uint64_t>(ipc_cache_setting.read()).value_or(0) << 20) {}

std::optional<IpcHandle> IpcCache::handle_of(std::uintptr_t address, std::size_t size) try {
  const std::optional<Allocation> allocation = context_.shareable_allocation(address);
  if (!allocation || !allocation->contains(address, size)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  if (const auto known = handles_.find(allocation->id); known != handles_.end()) return known->second;
  if (handles_.size() == most_entries) handles_.clear();
  return handles_.emplace(allocation->id, context_.ipc_handle(*allocation)).first->second;
} catch (const Error&) {
  return std::nullopt;
}

bool IpcCache::is_worth_mapping(const Allocation& allocation, std::size_t size) const {
  return allocation.size <= capacity_ || size >= allocation.size / least_share_of_uncached;
}

std::shared_ptr<const IpcMapping> IpcCache::map(int owner, const IpcHandle& handle) {
  const Allocation& allocation = handle.allocation;
  const Key key{owner, allocation.address};
  const std::lock_guard lock(mutex_);
  if (const auto known = index_.find(key); known != index_.end() && known->second->allocation.id == allocation.id) {
    entries_.splice(entries_.end(), entries_, known->second);
    return known->second->mapping;
  }

  evict_overlapping(owner, allocation);
  std::shared_ptr<const IpcMapping> mapping;
  try {
    mapping = std::make_shared<const IpcMapping>(context_, handle);
  } catch (const Error&) {
    mapping = nullptr;  // The failure is cached too: the two GPUs may have no way to each other.
  }
  if (allocation.size > capacity_) return mapping;
  index_.emplace(key, entries_.insert(entries_.end(), {key, allocation, mapping}));
  if (mapping) mapped_size_ += allocation.size;
  while (mapped_size_ > capacity_ || entries_.size() > most_entries) evict(index_.find(entries_.front().key));
  return mapping;
}

void IpcCache::forget(int owner, const Allocation& allocation) {
  const std::lock_guard lock(mutex_);
  evict_overlapping(owner, allocation);
}

void IpcCache::clear() {
  const std::lock_guard lock(mutex_);
  while (!index_.empty()) evict(index_.begin());
}

IpcCache::Index::iterator IpcCache::evict(Index::iterator place) {
  if (place->second->mapping) mapped_size_ -= place->second->allocation.size;
  entries_.erase(place->second);
  return index_.erase(place);
}

/// The owner must have freed whatever lay where a new allocation does.
void IpcCache::evict_overlapping(int owner, const Allocation& allocation) {
  auto place = index_.lower_bound({owner, allocation.address});
  if (place != index_.begin()) {
    const Entry& before = *std::prev(place)->second;
    if (before.key.first == owner && before.allocation.contains(allocation.address, 1)) --place;
  }
  while (place != index_.end() && place->first < Key{owner, allocation.address + allocation.size}) place = evict(place);
}

}  // namespace starling::gpu
