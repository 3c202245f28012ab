#include "coll/shm/segment.hpp"

#include <valgrind/memcheck.h>

#include <memory>

namespace starling::coll {
namespace {

using transport::shm::WaitingList;

/// The most parts in a level of the tree, where each rank has a CPU. A leader's slot is read by three ranks for each
/// level, and so by twelve at 256 ranks.
constexpr int tree_radix = 4;

constexpr std::size_t aligned(std::size_t size, std::size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace

/// Where each rank has a CPU, a rank's slots have pages of their own, which it touches first. Otherwise the slots of
/// one round lie together, because after a context switch each page costs a TLB miss (crowd/alltoall-4KiB).
Segment::Layout::Layout(Shape shape) {
  constexpr std::size_t list_size = aligned(sizeof(WaitingList), sizeof(Slot));
  constexpr std::size_t rank_size = aligned(list_size + slots_per_rank * sizeof(Slot), alignment);
  const std::size_t ranks = shape.ranks;
  combining_slots = aligned(sizeof(Header), sizeof(Slot));
  sleepers = aligned(combining_slots + CombiningTree::slot_count(shape.ranks) * sizeof(Slot), alignment);
  next_sleepers = shape.oversubscribed ? list_size : rank_size;
  slots = sleepers + (shape.oversubscribed ? ranks : 1) * list_size;
  next_rank = shape.oversubscribed ? sizeof(Slot) : rank_size;
  next_slot = (shape.oversubscribed ? ranks : 1) * sizeof(Slot);
  fan_in_buffers = sleepers + ranks * rank_size;
  buffers = fan_in_buffers + ranks * 2 * fan_in_capacity;
  end = buffers + ranks * rounds_per_epoch * post_capacity;
}

std::size_t Segment::size_for(int ranks) { return Layout({ranks, false}).end; }

void Segment::initialize(std::byte* memory, Shape shape) {
  std::construct_at(reinterpret_cast<Header*>(memory));
  if (!shape.oversubscribed) return;
  std::uninitialized_value_construct_n(reinterpret_cast<Slot*>(memory + Layout(shape).combining_slots),
                                       CombiningTree::slot_count(shape.ranks));
}

void Segment::initialize_slots(std::byte* memory, Shape shape, int rank) {
  const Layout layout(shape);
  std::construct_at(reinterpret_cast<WaitingList*>(memory + layout.sleepers + rank * layout.next_sleepers));
  for (int index = 0; index < slots_per_rank; ++index) {
    std::construct_at(
        reinterpret_cast<Slot*>(memory + layout.slots + rank * layout.next_rank + index * layout.next_slot));
  }
}

Segment::Segment(std::byte* memory, Shape shape, int rank, std::span<const job::Locality> localities,
                 std::optional<transport::shm::Membarrier> membarrier)
    : memory_(memory),
      layout_(shape),
      own_sleepers_(sleepers_on(rank)),
      rank_(rank),
      ranks_(shape.ranks),
      oversubscribed_(shape.oversubscribed),
      membarrier_(membarrier),
      combining_tree_({reinterpret_cast<Slot*>(memory + layout_.combining_slots), &header().sleepers,
                       memory + layout_.fan_in_buffers, fan_in_capacity},
                      rank, ranks_),
      tree_(localities, rank, shape.oversubscribed ? shape.ranks : tree_radix),
      operands_(shape.oversubscribed ? shape.ranks : tree_radix) {
  // Memcheck does not see other ranks' writes, and would remember what this process last kept here.
  VALGRIND_MAKE_MEM_DEFINED(memory, layout_.end);
}

void Segment::note_failed_call() const {
  for (std::atomic<std::uint64_t>* last : {&last_failed_like_this_call(), &header().last_failed_call}) {
    for (std::uint64_t seen = *last; seen < calls_ && !last->compare_exchange_weak(seen, calls_);) {
    }
  }
}

void Segment::prepare_to_sleep(const Flag& flag) const {
  announce(Access::write, flag.sleepers, 1);
  flag.sleepers->join(rank_);
  if (membarrier_) membarrier_->heavy_fence();
}

std::vector<Segment::Sighting> Segment::posts_of_others() const {
  const std::uint64_t now = epoch();
  std::vector<Sighting> seen;
  const auto note = [&](const Slot& filled) {
    if (filled.rank != rank_) seen.push_back({filled.rank, filled.call});
  };
  if (oversubscribed_) combining_tree_.for_each_arrival(now, note);
  for (int rank = 0; rank < ranks_; ++rank) {
    for (int round = 0; round < rounds_per_epoch && rank != rank_; ++round) {
      if (const Slot& theirs = slot(slots_of(now), rank, round); theirs.filled_in(now)) note(theirs);
    }
  }
  // These slots cannot have been reused, and so read in a torn state, unless this rank has moved on meanwhile.
  std::atomic_thread_fence(std::memory_order_acquire);
  if (epoch() != now) seen.clear();
  return seen;
}

std::optional<std::pair<Segment::Sighting, CallSummary>> Segment::find_earlier_mismatch() const {
  for (int round = first_one_way_round; round < next_round_; ++round) {
    const CallSummary& own = one_way_calls_[round];
    for (int rank = 0; rank < ranks_; ++rank) {
      const Slot& theirs = slot(rank, round);
      if (theirs.filled_in(epoch()) && (theirs.call.tag != own.tag || theirs.call.flags != own.flags)) {
        return std::pair(Sighting{rank, theirs.call}, own);
      }
    }
  }
  return std::nullopt;
}

}  // namespace starling::coll
