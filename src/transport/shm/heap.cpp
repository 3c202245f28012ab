#include "transport/shm/heap.hpp"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>

#include "base/error.hpp"
#include "base/extents.hpp"
#include "base/lasting.hpp"
#include "base/lock.hpp"
#include "base/mapping.hpp"
#include "base/shortage.hpp"
#include "job/job.hpp"
#include "transport/shm/region.hpp"

namespace starling::transport::shm {
namespace {

/// Segments are multiples of this, which is a multiple of any page size.
constexpr std::size_t segment_grain = 2 << 20;

/// Once this much has been freed, unused pages go back to the system. Touching one again costs a fault.
constexpr std::size_t trimming_interval = 64 << 20;

constexpr std::size_t round_up(std::size_t size, std::size_t grain) { return (size + grain - 1) / grain * grain; }

Directory* own_directory = nullptr;

class Heap {
 public:
  /// Null if it cannot grow.
  std::byte* allocate(std::size_t size, std::size_t alignment) {
    const base::Lock lock(mutex_);
    std::optional<std::uintptr_t> address = free_.take(size, alignment);
    if (!address && grow(size + alignment)) address = free_.take(size, alignment);
    return reinterpret_cast<std::byte*>(address.value_or(0));
  }

  void free(std::byte* address, std::size_t size) {
    const base::Lock lock(mutex_);
    free_.add(reinterpret_cast<std::uintptr_t>(address), size);
    freed_ += size;
    if (freed_ >= trimming_interval) trim();
  }

  Place place_of(const void* address, std::size_t size) {
    const auto start = reinterpret_cast<std::uintptr_t>(address);
    const base::Lock lock(mutex_);
    auto segment = by_address_.upper_bound(start);
    if (segment == by_address_.begin()) return {};
    Place place = (--segment)->second;
    place.offset = start - segment->first;
    return place.offset < place.segment_size && size <= place.segment_size - place.offset ? place : Place{};
  }

  std::byte* map(const Place& place) {
    const base::Lock lock(mutex_);
    std::byte* start = map_segment(place);
    return start ? start + place.offset : nullptr;
  }

 private:
  std::byte* map_segment(const Place& place) try {
    const auto [known, is_new] = mappings_.try_emplace(place.segment, job_.memory, place.segment, place.segment_size);
    auto* start = static_cast<std::byte*>(known->second.address());
    if (is_new) by_address_[reinterpret_cast<std::uintptr_t>(start)] = place;
    return start;
  } catch (const base::Error&) {
    return nullptr;
  }

  bool grow(std::size_t needed) try {
    // The kernel would map any size. Whether so much is refused is for malloc and the overcommit policy to say.
    struct sysinfo machine{};
    base::checked(::sysinfo(&machine), "ask how much memory there is");
    if (neighbours_ == 1 || needed / machine.mem_unit > machine.totalram + machine.totalswap) return false;

    // The last bytes stay unused, so that no free extent runs on into a segment that happens to be mapped next to it.
    const std::size_t size = round_up(std::max(needed + cache_line, owned_), segment_grain);
    const Place segment{base::extend_file(job_.memory, round_up(neighbours_ * sizeof(Region), segment_grain), size),
                        size};
    std::byte* start = map_segment(segment);
    if (!start) return false;
    owned_ += size;
    if (Directory* directory = own_directory) {
      const std::uint32_t count = directory->count.load(std::memory_order_relaxed);
      directory->entries.at(count) = {reinterpret_cast<std::uintptr_t>(start), segment};
      directory->count.store(count + 1, std::memory_order_release);
    }
    free_.add(reinterpret_cast<std::uintptr_t>(start), size - cache_line);
    return true;
  } catch (const base::Error&) {
    return false;
  }

  void trim() {
    freed_ = 0;
    const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    for (const auto& [start, size] : free_.all()) {
      const std::uintptr_t first = round_up(start, page);
      const std::uintptr_t end = (start + size) / page * page;
      if (first < end) ::madvise(reinterpret_cast<void*>(first), end - first, MADV_REMOVE);  // Failing keeps the pages.
    }
  }

  const job::Job& job_ = job::current();
  std::size_t neighbours_ = job_.hosts.neighbours(job::Process{job_.rank})->size();

  std::mutex mutex_;                                 ///< Guards what follows.
  std::map<std::uint64_t, base::Mapping> mappings_;  ///< Of anyone's segments, by their offset in the file.
  std::map<std::uintptr_t, Place> by_address_;
  base::Extents free_;
  std::size_t owned_ = 0;
  std::size_t freed_ = 0;
};

}  // namespace

std::byte* Directory::find(std::uintptr_t address, std::size_t size) const {
  static const bool would_crowd_out_user = base::address_space_is_limited();
  if (would_crowd_out_user) return nullptr;
  for (const auto& [start, place] : std::span(entries).first(count.load(std::memory_order_acquire))) {
    const std::uint64_t offset = address - start;
    if (offset < place.segment_size && size <= place.segment_size - offset) {
      return map({place.segment, place.segment_size, offset});
    }
  }
  return nullptr;
}

void list_segments_in(Directory& directory) { own_directory = &directory; }

Block::Block(std::size_t size, std::size_t alignment) {
  alignment = std::max(alignment, cache_line);
  const std::size_t rounded = round_up(std::max<std::size_t>(size, 1), cache_line);
  if (rounded + alignment > rounded) address_ = base::lasting<Heap>().allocate(rounded, alignment);
  if (address_) {
    taken_ = rounded;
  } else if (::posix_memalign(reinterpret_cast<void**>(&address_), alignment, std::max<std::size_t>(size, 1)) != 0) {
    fail(ErrorClass::no_mem, "size is {}, and there is not that much memory",
         base::grouped(static_cast<std::int64_t>(size)));
  }
}

Block::~Block() { taken_ > 0 ? base::lasting<Heap>().free(address_, taken_) : std::free(address_); }

Place place_of(const void* address, std::size_t size) { return base::lasting<Heap>().place_of(address, size); }

std::byte* map(const Place& place) { return place ? base::lasting<Heap>().map(place) : nullptr; }

}  // namespace starling::transport::shm
