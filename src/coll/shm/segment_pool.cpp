#include "coll/shm/segment_pool.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/lock.hpp"
#include "job/failures.hpp"

namespace starling::coll {
namespace {

/// Gives back whatever pages the heap has recycled, so that each is allocated near the rank that next touches it. A
/// failure only keeps the pages.
void discard_pages(std::byte* memory, std::size_t size) {
  const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  const std::uintptr_t begin = (reinterpret_cast<std::uintptr_t>(memory) + page - 1) / page * page;
  const std::uintptr_t end = reinterpret_cast<std::uintptr_t>(memory + size) / page * page;
  if (begin < end) ::madvise(reinterpret_cast<void*>(begin), end - begin, MADV_REMOVE);
}

}  // namespace

std::unique_ptr<transport::shm::HeapBlock> SegmentPool::allocate(Segment::Shape shape) try {
  free_unused();
  const std::size_t size = Segment::size_for(shape.ranks);
  auto block = std::make_unique<transport::shm::HeapBlock>(size, Segment::alignment, transport::shm::ForkMode::shared);
  if (!shape.oversubscribed) discard_pages(block->address(), size);
  Segment::initialize(block->address(), shape);
  return block;
} catch (const base::Error&) {
  return nullptr;
}

void SegmentPool::retire(std::unique_ptr<transport::shm::HeapBlock> block, std::vector<job::Process> processes) {
  const base::Lock lock(mutex_);
  retired_.push_back({std::move(block), std::move(processes)});
}

void SegmentPool::free_unused() {
  const base::Lock lock(mutex_);
  retired_.remove_if([](const Retired& retired) {
    const auto& released = reinterpret_cast<Segment::Header*>(retired.block->address())->released;
    for (std::size_t rank = 0; rank < retired.processes.size(); ++rank) {
      const bool has_released = released[rank / 64].load(std::memory_order_acquire) >> rank % 64 & 1;
      if (!has_released && !job::has_ended(retired.processes[rank])) return false;
    }
    return true;
  });
}

const job::CpuMap& SegmentPool::cpu_map() {
  std::call_once(explored_, [&] { cpu_map_ = job::map_cpus(); });
  return cpu_map_;
}

}  // namespace starling::coll
