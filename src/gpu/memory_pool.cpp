#include "gpu/memory_pool.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

namespace starling::gpu {
namespace {

/// In bytes.
constexpr std::size_t smallest_block = 4096;

/// This bounds the time of a search.
constexpr std::size_t most_idle_blocks = 256;

}  // namespace

MemoryPool::Extent MemoryPool::take(std::size_t size) {
  if (size <= most_kept) size = std::bit_ceil(std::max(size, smallest_block));
  const std::lock_guard lock(mutex_);
  if (const auto found = std::ranges::find(idle_.rbegin(), idle_.rend(), size, &Extent::size); found != idle_.rend()) {
    const Extent extent = *found;
    idle_.erase(std::next(found).base());
    idle_size_ -= size;
    return extent;
  }
  try {
    return {context_.allocate(size), size};
  } catch (const Error& error) {
    if (error.error_class() != ErrorClass::no_mem || idle_.empty()) throw;
  }
  keep_at_most(0);
  return {context_.allocate(size), size};
}

void MemoryPool::give_back(Extent extent) {
  size_in_use_ -= extent.size;
  if (extent.size > most_kept) return context_.free(extent.address);
  const std::lock_guard lock(mutex_);
  idle_.push_back(extent);
  idle_size_ += extent.size;
  keep_at_most(most_kept);
}

void MemoryPool::clear() {
  const std::lock_guard lock(mutex_);
  keep_at_most(0);
}

void MemoryPool::keep_at_most(std::size_t size) {
  for (; idle_size_ > size || idle_.size() > most_idle_blocks; idle_.pop_front()) {
    context_.free(idle_.front().address);
    idle_size_ -= idle_.front().size;
  }
}

}  // namespace starling::gpu
