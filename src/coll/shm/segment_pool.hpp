// What a process's shared-memory collective segments have in common: their memory, their quota and the map of the
// host's CPUs. Any thread may call it.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "coll/shm/segment.hpp"
#include "job/group.hpp"
#include "job/hardware.hpp"
#include "transport/shm/heap.hpp"

namespace starling::coll {

class SegmentPool {
 public:
  /// Counts one more segment, and returns whether the count is within the quota. The caller must call `unreserve`
  /// later, whatever the result.
  [[nodiscard]] bool reserve() { return in_use_.fetch_add(1, std::memory_order_relaxed) < most_segments; }
  void unreserve() { in_use_.fetch_sub(1, std::memory_order_relaxed); }

  /// Allocates and initialises a segment in this process's shared heap. Returns null if there is not enough memory.
  std::unique_ptr<transport::shm::HeapBlock> allocate(Segment::Shape shape);

  /// Takes back a segment that this process allocated and has finished with. Its other ranks may still be reading it.
  void retire(std::unique_ptr<transport::shm::HeapBlock> block, std::vector<job::Process> processes);

  /// Frees the retired segments that every living rank has released.
  void free_unused();

  /// The first call explores the host.
  const job::CpuMap& cpu_map();

 private:
  struct Retired {
    std::unique_ptr<transport::shm::HeapBlock> block;
    std::vector<job::Process> processes;
  };

  /// The quota bounds the segments' memory, and the time that a turn of progress spends polling them.
  static constexpr int most_segments = 64;

  std::atomic<int> in_use_ = 0;

  std::once_flag explored_;
  job::CpuMap cpu_map_;

  std::mutex mutex_;  ///< Guards what follows.
  std::list<Retired> retired_;
};

}  // namespace starling::coll
