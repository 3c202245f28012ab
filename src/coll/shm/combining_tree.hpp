// The barrier of a segment whose host is oversubscribed, which can also carry a reduction.
//
// The tree has a slot for each node of the reduction tree (coll/algorithms/reduction_tree.hpp) except the root.
// 1. Each rank starts at its own leaf with its operand.
// 2. Of the two ranks that reach sibling nodes, the first stores its operand in its node's slot and stops climbing. The
//    second combines the two operands and takes the result up to the parent.
// 3. The two ranks that reach the root's children store their operands there, which completes the barrier.
// 4. Every rank polls those two slots, and then does the last combination itself, straight into its receive buffer.
//
// No rank is needed again once it has arrived, so each has to be scheduled only once to complete a barrier. That is
// worth more than the locality of a DomainTree, whose leaders must run a second time to release the others.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "coll/shm/slot.hpp"
#include "coll/slice.hpp"
#include "datatype/reduction.hpp"

namespace starling::coll {

class CombiningTree {
 public:
  static int slot_count(int ranks) { return 4 * ranks; }

  /// Where the tree lies in its segment.
  struct Memory {
    Slot* slots;
    transport::shm::WaitingList* sleepers;
    std::byte* buffers;  ///< Each rank has one buffer for even epochs, and after all those, one for odd epochs.
    Bytes buffer_size;
  };

  CombiningTree(const Memory& memory, int rank, int ranks) : memory_(memory), rank_(rank), ranks_(ranks) {}

  [[nodiscard]] transport::shm::WaitingList& sleepers() const { return *memory_.sleepers; }

  /// Enters the barrier that ends an epoch, and climbs as far as possible without waiting. Returns true if this rank
  /// may be the one that completed the barrier, and so must wake the sleepers.
  [[nodiscard]] bool arrive(std::uint64_t epoch, const CallSummary& call, std::span<const std::byte> operand,
                            const datatype::Reduction* reduction);

  /// The barrier is complete when the flags of both sides, 0 and 1, are set.
  [[nodiscard]] Flag flag(int side) const { return {&slot(left_of_root + side), epoch_, memory_.sleepers}; }

  // The next three functions are for a complete barrier. The last two are valid only if `calls_match()`.
  [[nodiscard]] bool calls_match() const {
    const Slot& left = slot(left_of_root);
    return left.calls_match && slot(right_of_root).agrees_with(left.call);
  }
  /// Gives the bytes from `offset` on of the reduction of operands that had `size` bytes.
  void reduce_into(Span result, Bytes offset, Bytes size, const datatype::Reduction& reduction) const;
  /// Like `reduce_into`, but with streaming stores. It is for a predefined operation and a result too long to cache.
  void reduce_streaming(Span result, Bytes offset, Bytes size, const datatype::Reduction& reduction) const;

  /// Calls `visit(slot)`, once or more, for each rank that has arrived at this epoch's barrier.
  void for_each_arrival(std::uint64_t epoch, auto visit) const {
    for (int node = left_of_root; node < 2 * ranks_; ++node) {
      if (slot(node, epoch).filled_in(epoch)) visit(slot(node, epoch));
    }
  }

 private:
  static constexpr int left_of_root = 2;
  static constexpr int right_of_root = 3;

  [[nodiscard]] int first_rank_under(int node) const;
  [[nodiscard]] Slot& slot(int node, std::uint64_t epoch) const { return memory_.slots[2 * node + epoch % 2]; }
  [[nodiscard]] Slot& slot(int node) const { return slot(node, epoch_); }
  [[nodiscard]] Span data_of(int node, Bytes size, Access access) const;
  void fill_slot(int node, const CallSummary& call, bool calls_match, std::span<const std::byte> operand) const;

  Memory memory_;
  int rank_;
  int ranks_;
  std::uint64_t epoch_ = 0;  ///< The epoch of the last barrier that this rank entered.
};

}  // namespace starling::coll
