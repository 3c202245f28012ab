// Sets up the shared-memory collective segment of a communicator, or of one persistent collective, and lets calls use
// it one at a time.
//
// Most communicators see only a few collectives, so the segment is set up only at the sixteenth call that could use it.
// The first rank on the host allocates it and the others map it. If any cannot, they all keep using messages.
//
// Every rank starts a communicator's collectives in the same order, and any collective may wait until all ranks have
// started it. So a call may also wait for the earlier ones. Persistent collectives may be started in any order, which
// is why each has a manager and a segment of its own.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/lock.hpp"
#include "coll/shm/segment.hpp"
#include "coll/shm/segment_pool.hpp"
#include "progress/engine.hpp"
#include "transport/shm/heap.hpp"
#include "transport/shm/reclamation.hpp"

namespace starling::coll {

class SegmentManager {
 public:
  explicit SegmentManager(SegmentPool& pool) : pool_(pool) {}
  SegmentManager(const SegmentManager&) = delete;
  SegmentManager& operator=(const SegmentManager&) = delete;
  ~SegmentManager() { release(); }

  /// Gives up the segment, or a set-up that a fault has cut short, once there will be no more calls.
  void release();

  /// A fault has ruled out all later calls. Unless one still has its turn, the segment may now vanish with its owner.
  void unpin_if_idle();

  /// Counts a call of a kind that could use the segment. Returns true if the call is to use it, and so must wait for
  /// its turn. A call with too much data counts too, so that ranks which once gave unequal amounts still set up the
  /// segment in the same call.
  [[nodiscard]] bool count_call(int tag, bool short_enough) {
    if (calls_ < setup_call_number) ++calls_;
    if (!short_enough) too_long_.store(tag, std::memory_order_relaxed);
    return short_enough && calls_ == setup_call_number && state_.load(std::memory_order_relaxed) != SetupState::failed;
  }

  /// The tag of the last call that had too much data for the segment.
  [[nodiscard]] int last_too_long() const { return too_long_.load(std::memory_order_relaxed); }

  /// Takes the turn and returns the segment, if it has been set up and no other call is using it.
  [[nodiscard]] Segment* try_acquire() {
    const base::Lock lock(mutex_);
    if (occupied_ || !segment_) return nullptr;
    occupied_ = true;
    return segment_.get();
  }

  /// Returns true if the call may use the segment at once. Otherwise the task is scheduled when its turn comes.
  [[nodiscard]] bool acquire_or_queue(progress::Task& call) {
    const base::Lock lock(mutex_);
    if (!std::exchange(occupied_, true)) return true;
    queue_.push_back(&call);
    return false;
  }

  void pass_on() {
    const base::Lock lock(mutex_);
    occupied_ = !queue_.empty();
    if (!occupied_) return;
    queue_.front()->schedule();
    queue_.pop_front();
  }

  /// If this is true, the call whose turn it is must take the three steps below before it asks for the segment.
  /// coll/sequence/segment_setup.hpp does that, and sends the messages between the steps.
  [[nodiscard]] bool needs_setup() const { return state_.load(std::memory_order_relaxed) == SetupState::not_tried; }

  /// Step 1: rank 0 allocates the segment and returns its place, to be broadcast. The place is empty on failure.
  /// `processes` are its ranks.
  [[nodiscard]] transport::shm::HeapLocation begin_setup(Segment::Shape shape, int rank,
                                                         std::vector<job::Process> processes);
  /// Step 2: every rank maps the segment. Returns null if it cannot, or if this process has too many segments.
  [[nodiscard]] std::byte* map(const transport::shm::HeapLocation& place);
  /// Step 3: `segment` is null unless step 2 succeeded on every rank.
  void finish_setup(std::unique_ptr<Segment> segment);

  // Only the call whose turn it is may use these two. The segment is null if the set-up failed.
  [[nodiscard]] Segment* segment() const { return segment_.get(); }
  [[nodiscard]] job::Process process_of(int rank) const { return processes_[rank]; }

  /// Calls `visit(process, call)` for each post that another rank has made since the last barrier.
  void for_each_post(auto visit) {
    const base::Lock lock(mutex_);
    if (!segment_) return;
    for (const Segment::Sighting& post : segment_->posts_of_others()) visit(processes_[post.rank], post.call);
  }

 private:
  enum class SetupState : std::uint8_t { not_tried, begun, succeeded, failed };

  /// The set-up costs about as much time as the segment saves in this many calls.
  static constexpr int setup_call_number = 16;

  SegmentPool& pool_;
  int calls_ = 0;
  std::atomic<int> too_long_ = -1;
  std::atomic<SetupState> state_ = SetupState::not_tried;
  bool within_quota_ = false;
  int rank_ = 0;
  std::optional<transport::shm::HeapPin> pin_;
  Segment::Header* header_ = nullptr;                  ///< Set while this rank has the memory mapped.
  std::unique_ptr<transport::shm::HeapBlock> memory_;  ///< Only rank 0 owns the segment's memory.

  std::mutex mutex_;  ///< Guards what follows.
  std::unique_ptr<Segment> segment_;
  std::vector<job::Process> processes_;
  bool occupied_ = false;
  std::list<progress::Task*> queue_;
};

}  // namespace starling::coll
