#include "rma/exposed_memory.hpp"

#include <valgrind/memcheck.h>

#include <algorithm>

#include "base/error.hpp"

namespace starling::rma {

const ExposedRanges::Range* ExposedRanges::find(Wide start, Wide end) const {
  if (start != static_cast<Bytes>(start)) return nullptr;
  const auto after = std::ranges::upper_bound(table, static_cast<Bytes>(start), {}, &Range::start);
  if (after != table.begin()) {
    const auto first = std::prev(after);
    Wide covered = first->start;
    for (auto range = first; range != table.end() && range->start <= covered && range->device == first->device;
         covered = range++->end) {
      if (end <= range->end) return &*first;
    }
  }
  return last_detached.start <= start && end <= last_detached.end ? &last_detached : nullptr;
}

Place ExposedRanges::place_of(std::span<const StridedIovec> iovecs) const {
  Place place = Place::host;
  const bool exposed = for_each_part(iovecs, [&](const StridedIovec& /*part*/, const gpu::Device* device) {
    if (device) place = Place::device;
  });
  return exposed ? place : Place::outside;
}

ExposedMemory::ExposedMemory(Bytes size, PublishedAttachments& published, gpu::Device* device)
    : whole_{0, size, device}, published_(published) {
  if (size > 0) published_.ranges_.table = {&whole_, 1};
}

std::span<ExposedRanges::Range> ExposedMemory::table() const {
  return {block_ ? reinterpret_cast<Range*>(block_->address()) : nullptr, published_.ranges_.table.size()};
}

void ExposedMemory::publish(auto change) {
  const std::uint64_t version = published_.version_.load(std::memory_order_relaxed);
  published_.version_.store(version + 1, std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_release);  // A reader that sees any of the change sees the odd version.
  change(published_.ranges_);
  published_.version_.store(version + 2, std::memory_order_release);
}

void ExposedMemory::attach(const void* address, Bytes size, gpu::Device* device) {
  const auto start = reinterpret_cast<Bytes>(address);
  Bytes end = 0;
  if (__builtin_add_overflow(start, size, &end) || (!address && size > 0)) {
    fail(ErrorClass::rma_attach, "base is {} and size is {}, which is no memory", address, base::grouped(size));
  }
  const base::Lock lock(mutex_);
  if (size == 0) {
    empty_ranges_.insert(start);
    return;
  }
  const std::span old = table();
  const std::size_t place = std::ranges::lower_bound(old, end, {}, &Range::start) - old.begin();
  if (place > 0 && old[place - 1].end > start) {
    const Range other = old[place - 1];
    fail(ErrorClass::rma_attach, "the {} bytes at {} overlap the {} at {:#x}, which are attached already",
         base::grouped(size), address, base::grouped(other.end - other.start), other.start);
  }
  VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(address, size);  // Memcheck cannot see what other processes write.
  std::unique_ptr<transport::shm::HeapBlock> outgrown;      // Readers use this block until the version changes.
  if (old.size() == capacity_) {
    const std::size_t capacity = 2 * capacity_ + 4;
    outgrown = std::exchange(block_, std::make_unique<transport::shm::HeapBlock>(capacity * sizeof(Range), 1));
    capacity_ = capacity;
    std::ranges::copy(old, table().begin());
  }
  publish([&](ExposedRanges& ranges) {
    const std::span longer(table().data(), old.size() + 1);
    std::shift_right(longer.begin() + static_cast<std::ptrdiff_t>(place), longer.end(), 1);
    longer[place] = {start, end, device};
    ranges.table = longer;
  });
}

void ExposedMemory::detach(const void* address, bool stays_accessible) {
  const auto start = reinterpret_cast<Bytes>(address);
  const base::Lock lock(mutex_);
  if (empty_ranges_.extract(start)) return;
  const std::span old = table();
  const auto range = std::ranges::lower_bound(old, start, {}, &Range::start);
  if (range == old.end() || range->start != start) {
    fail(ErrorClass::rma_attach, "base is {}, where no attached memory starts", address);
  }
  publish([&](ExposedRanges& ranges) {
    ranges.last_detached = stays_accessible ? *range : Range{};
    std::shift_left(range, old.end(), 1);
    ranges.table = old.first(old.size() - 1);
  });
}

}  // namespace starling::rma
