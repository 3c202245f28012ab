#include "transport/shm/reclamation.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <span>
#include <unordered_set>
#include <vector>

#include "base/lock.hpp"
#include "base/singleton.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"
#include "transport/shm/arena.hpp"
#include "transport/shm/endpoint.hpp"

namespace starling::transport::shm {
namespace {

/// The region's first pages stay, because they say where the heap is and who has released it. A failure of either call
/// only keeps the pages.
void punch_holes(Region& region) {
  for (const auto& entry : std::span(region.heap.entries).first(region.heap.count.load(std::memory_order_acquire))) {
    ::fallocate(job::current().memory.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                static_cast<off_t>(entry.start.segment), static_cast<off_t>(entry.start.segment_size));
  }
  const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  const std::uintptr_t start = round_up(reinterpret_cast<std::uintptr_t>(&region.leases), page);
  const std::uintptr_t end = reinterpret_cast<std::uintptr_t>(&region + 1) / page * page;
  ::madvise(reinterpret_cast<void*>(start), end - start, MADV_REMOVE);
}

class Reclaimer {
 public:
  void add(const HeapPin& pin) {
    const base::Lock lock(mutex_);
    pins_.insert(&pin);
  }

  void remove(const HeapPin& pin) {
    const base::Lock lock(mutex_);
    pins_.erase(&pin);
    review();
  }

  void note_ended(const Endpoint& endpoint, int index) {
    const base::Lock lock(mutex_);
    endpoint_ = &endpoint;
    unreclaimed_.push_back(index);
    review();
  }

 private:
  void review() {
    std::erase_if(unreclaimed_, [this](int index) { return try_reclaim(index); });
  }

  /// All accesses are sequentially consistent, so of two processes that release at once, one sees both bits.
  bool try_reclaim(int index) const {
    Reclamation& state = endpoint_->region(index).reclamation;
    if (state.done) return true;
    const job::Process owner = endpoint_->process(index);
    if (std::ranges::any_of(pins_, [&](const HeapPin* pin) { return pin->covers(owner); })) return false;

    const int self = endpoint_->index();
    state.released[self / 64] |= std::uint64_t{1} << self % 64;
    for (int other = 0; other < endpoint_->size(); ++other) {
      if ((state.released[other / 64] >> other % 64 & 1) == 0 && !has_ended(other)) return false;
    }
    int reclaimer = state.reclaimer;
    if ((reclaimer != 0 && !has_ended(reclaimer - 1)) ||
        !state.reclaimer.compare_exchange_strong(reclaimer, self + 1)) {
      return false;
    }
    punch_holes(endpoint_->region(index));
    state.done = true;
    return true;
  }

  [[nodiscard]] bool has_ended(int index) const { return job::has_ended(endpoint_->process(index)); }

  std::mutex mutex_;  ///< Guards what follows.
  std::unordered_set<const HeapPin*> pins_;
  const Endpoint* endpoint_ = nullptr;
  std::vector<int> unreclaimed_;
};

}  // namespace

HeapPin::HeapPin(job::Process owner) : owner_(owner) {
  if (job::tolerates_failures()) base::singleton<Reclaimer>().add(*this);
}

HeapPin::HeapPin(const job::Group& owners) : owners_(&owners) {
  if (job::tolerates_failures()) base::singleton<Reclaimer>().add(*this);
}

HeapPin::~HeapPin() {
  if (job::tolerates_failures()) base::singleton<Reclaimer>().remove(*this);
}

void release_memory_of(const Endpoint& endpoint, int index) {
  base::singleton<Reclaimer>().note_ended(endpoint, index);
}

}  // namespace starling::transport::shm
