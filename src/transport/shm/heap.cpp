#include "transport/shm/heap.hpp"

#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>

#include "base/error.hpp"
#include "base/lock.hpp"
#include "base/mapping.hpp"
#include "base/resource_limits.hpp"
#include "base/singleton.hpp"
#include "job/control_groups.hpp"
#include "job/job.hpp"
#include "transport/shm/arena.hpp"
#include "transport/shm/fork_copy.hpp"
#include "transport/shm/own_segment.hpp"
#include "transport/shm/region.hpp"

namespace starling::transport::shm {
namespace {

SegmentDirectory* own_segment_directory = nullptr;

/// The fork depth of the rank's own process. Its children have private copies of its segments, and must not add any.
unsigned fork_depth_of_rank = 0;

/// This process's view of the shared heap. There is one, made on first use, after the process has joined its job. It is
/// never destroyed: other processes may still use its segments, and a program may free a block from an exit handler.
class SharedHeap {
 public:
  Arena& arena(ForkMode fork_mode) { return fork_mode == ForkMode::copied ? copied_ : shared_; }

  /// Returns null if the arena is full and cannot grow.
  std::byte* allocate(Arena& arena, std::size_t size, std::size_t alignment) {
    if (fork_depth() != fork_depth_of_rank) return nullptr;
    const base::Lock lock(mutex_);
    std::byte* address = arena.allocate(size, alignment);
    return address || !grow(arena, size, alignment) ? address : arena.allocate(size, alignment);
  }

  void free(Arena& arena, std::byte* address, std::size_t size) {
    const base::Lock lock(mutex_);
    arena.free(address, size);
  }

  HeapLocation locate(const void* address, std::size_t size) {
    const auto start = reinterpret_cast<std::uintptr_t>(address);
    const base::Lock lock(mutex_);
    auto segment = by_address_.upper_bound(start);
    if (segment == by_address_.begin()) return {};
    HeapLocation location = (--segment)->second;
    location.offset = start - segment->first;
    return location.offset < location.segment_size && size <= location.segment_size - location.offset ? location
                                                                                                      : HeapLocation{};
  }

  std::byte* map(const HeapLocation& location) {
    const base::Lock lock(mutex_);
    std::byte* start = map_segment(location);
    return start ? start + location.offset : nullptr;
  }

 private:
  std::byte* map_segment(const HeapLocation& location) try {
    const auto [known, is_new] =
        mappings_.try_emplace(location.segment, job_.memory, location.segment, location.segment_size);
    auto* start = static_cast<std::byte*>(known->second.address());
    if (is_new) by_address_[reinterpret_cast<std::uintptr_t>(start)] = location;
    return start;
  } catch (const base::Error&) {
    return nullptr;
  }

  bool grow(Arena& arena, std::size_t size, std::size_t alignment) try {
    // The kernel would map any size. A request beyond RAM and swap is left to malloc, so that the overcommit policy
    // decides whether to refuse it.
    struct sysinfo machine{};
    base::checked(::sysinfo(&machine), "ask how much memory there is");
    if (on_node_ranks_ == 1 || (size + alignment) / machine.mem_unit > machine.totalram + machine.totalswap) {
      return false;
    }

    const std::size_t regions = round_up(on_node_ranks_ * sizeof(Region), Arena::segment_granularity);
    const std::size_t segment_size = arena.next_segment_size(size, alignment);
    const HeapLocation segment{base::extend_file(job_.memory, regions, segment_size), segment_size};
    std::byte* start = map_segment(segment);
    if (!start) return false;
    if (&arena == &copied_) copy_at_fork({start, segment_size}, job_.memory, segment.segment);
    if (SegmentDirectory* directory = own_segment_directory) {
      const std::uint32_t count = directory->count.load(std::memory_order_relaxed);
      directory->entries.at(count) = {reinterpret_cast<std::uintptr_t>(start), segment};
      directory->count.store(count + 1, std::memory_order_release);
    }
    arena.add_segment({start, segment_size});
    return true;
  } catch (const base::Error&) {
    return false;
  }

  const job::Job& job_ = job::current();
  std::size_t on_node_ranks_ = job_.hosts.neighbours(job::Process{job_.rank})->size();

  std::mutex mutex_;                                 ///< Guards what follows.
  std::map<std::uint64_t, base::Mapping> mappings_;  ///< Segments of any process, by their offset in the file.
  std::map<std::uintptr_t, HeapLocation> by_address_;
  Arena copied_;
  Arena shared_;
};

/// No job runs under a smaller limit than this, so a smaller block is spared the reading of the limit.
constexpr std::size_t least_memory_limit = 16 << 20;

/// The kernel's overcommit policy knows nothing of control groups, and so grants a block whose use must end in an
/// out-of-memory kill. Like that policy, this refuses only a block that could not fit even on its own.
void require_within_memory_limit(std::size_t size) {
  if (size <= least_memory_limit) return;
  static const std::optional<std::uint64_t> first_limit = job::own_memory_limit();
  if (size <= first_limit.value_or(size)) return;
  // A scheduler may have raised the limit since.
  const std::uint64_t limit = job::own_memory_limit().value_or(size);
  if (size <= limit) return;
  fail(ErrorClass::no_mem,
       "size is {}, but this process's control group allows only {} bytes. Ask the scheduler or the container engine "
       "for more memory",
       base::grouped(static_cast<std::int64_t>(size)), base::grouped(static_cast<std::int64_t>(limit)));
}

const SegmentDirectory::Entry* entry_with(const SegmentDirectory& directory, std::uintptr_t address, std::size_t size) {
  for (const auto& entry : std::span(directory.entries).first(directory.count.load(std::memory_order_acquire))) {
    const std::uint64_t offset = address - entry.address;
    if (offset < entry.start.segment_size && size <= entry.start.segment_size - offset) return &entry;
  }
  return nullptr;
}

}  // namespace

std::byte* SegmentDirectory::find(std::uintptr_t address, std::size_t size) const {
  static const bool address_space_limited = base::address_space_is_limited();
  const Entry* entry = address_space_limited ? nullptr : entry_with(*this, address, size);
  return entry ? map({entry->start.segment, entry->start.segment_size, address - entry->address}) : nullptr;
}

std::span<const std::byte> own_segment_with(std::uintptr_t address, std::size_t size) {
  const auto* entry = own_segment_directory ? entry_with(*own_segment_directory, address, size) : nullptr;
  if (!entry) return {};
  return {reinterpret_cast<const std::byte*>(entry->address), entry->start.segment_size};
}

void publish_segments_in(SegmentDirectory& directory) {
  own_segment_directory = &directory;
  fork_depth_of_rank = fork_depth();
}

HeapBlock::HeapBlock(std::size_t size, std::size_t alignment, ForkMode fork_mode)
    : size_(round_up(std::max<std::size_t>(size, 1), cache_line)) {
  require_within_memory_limit(size);
  alignment = std::max(alignment, cache_line);
  SharedHeap& heap = base::singleton<SharedHeap>();
  if (size_ + alignment > size_) address_ = heap.allocate(heap.arena(fork_mode), size_, alignment);
  if (address_) {
    arena_ = &heap.arena(fork_mode);
  } else if (::posix_memalign(reinterpret_cast<void**>(&address_), alignment, std::max<std::size_t>(size, 1)) != 0) {
    fail(ErrorClass::no_mem, "size is {}, and there is not that much memory",
         base::grouped(static_cast<std::int64_t>(size)));
  }
}

HeapBlock::~HeapBlock() { arena_ ? base::singleton<SharedHeap>().free(*arena_, address_, size_) : std::free(address_); }

HeapLocation locate(const void* address, std::size_t size) {
  return base::singleton<SharedHeap>().locate(address, size);
}

std::byte* map(const HeapLocation& location) {
  return location ? base::singleton<SharedHeap>().map(location) : nullptr;
}

}  // namespace starling::transport::shm
