#include "coll/shm/segment_manager.hpp"

#include "job/failures.hpp"

namespace starling::coll {

transport::shm::HeapLocation SegmentManager::begin_setup(Segment::Shape shape, int rank,
                                                         std::vector<job::Process> processes) {
  state_.store(SetupState::begun, std::memory_order_relaxed);
  rank_ = rank;
  processes_ = std::move(processes);
  within_quota_ = pool_.reserve();
  if (rank == 0 && within_quota_) memory_ = pool_.allocate(shape);
  return memory_ ? transport::shm::locate(memory_->address(), Segment::size_for(shape.ranks))
                 : transport::shm::HeapLocation{};
}

std::byte* SegmentManager::map(const transport::shm::HeapLocation& place) {
  pin_.emplace(processes_.front());
  std::byte* memory = within_quota_ && !job::has_ended(processes_.front()) ? transport::shm::map(place) : nullptr;
  header_ = reinterpret_cast<Segment::Header*>(memory);
  return memory;
}

void SegmentManager::finish_setup(std::unique_ptr<Segment> segment) {
  if (!segment) {
    pool_.unreserve();
    header_ = nullptr;
    pin_.reset();
    memory_.reset();
  }
  const base::Lock lock(mutex_);
  segment_ = std::move(segment);
  state_.store(segment_ ? SetupState::succeeded : SetupState::failed, std::memory_order_relaxed);
}

void SegmentManager::unpin_if_idle() {
  const base::Lock lock(mutex_);
  if (!occupied_) pin_.reset();
}

void SegmentManager::release() {
  if (!segment_ && state_.load(std::memory_order_relaxed) != SetupState::begun) return;
  state_.store(SetupState::failed, std::memory_order_relaxed);
  pool_.unreserve();
  // Release order puts this rank's reads of the segment before any reuse of its memory.
  if (header_) header_->released[rank_ / 64].fetch_or(std::uint64_t{1} << rank_ % 64, std::memory_order_release);
  segment_.reset();
  pin_.reset();
  if (memory_) pool_.retire(std::move(memory_), std::move(processes_));
  pool_.free_unused();
}

}  // namespace starling::coll
