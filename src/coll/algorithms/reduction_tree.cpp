#include "coll/algorithms/reduction_tree.hpp"

namespace starling::coll {

Slice ReductionTree::slice(int leaf, int end_bit, Bytes size, Bytes unit) {
  Count first = 0;
  Count count = size / unit;
  for (int bit = 1; bit < end_bit; bit *= 2) {
    const Count lower_half = count / 2;
    if (leaf & bit) first += lower_half;
    count = leaf & bit ? count - lower_half : lower_half;
  }
  return {first * unit, count * unit};
}

bool ReductionTree::use_halving(Bytes size) const {
  // Two leaves move the same bytes either way, and halving saves only their scratch memory (allreduce-16MiB).
  constexpr Bytes shortest_for_two = 512 * 1024;
  constexpr Bytes shortest = 16 * 1024;
  return leaves_ > 1 && size >= (leaves_ == 2 ? shortest_for_two : shortest);
}

Coroutine combine_pair(Exchange& exchange, const ReductionTree& tree, Buffer mine, Buffer result,
                       const datatype::Reduction& reduction) {
  if (tree.represents_leaf()) {
    exchange.receive_and_combine(tree.pair_partner(), reduction, mine, result);
  } else {
    exchange.send(tree.pair_partner(), mine);
  }
  co_await exchange.step();
}

Coroutine reduce_to_slices(Exchange& exchange, const ReductionTree& tree, Buffer mine, Buffer work,
                           const datatype::Reduction& reduction) {
  if (tree.paired()) {
    co_await combine_pair(exchange, tree, mine, work, reduction);
    mine = work;
  }
  if (!tree.represents_leaf()) co_return;

  const Bytes size = mine.size();
  for (int bit = 1; bit < tree.leaves(); bit *= 2, mine = work) {
    const auto kept = ReductionTree::slice(tree.leaf(), 2 * bit, size, reduction.unit());
    const auto given = ReductionTree::slice(tree.leaf() ^ bit, 2 * bit, size, reduction.unit());
    exchange.receive_and_combine(tree.partner(bit), reduction, kept.of(mine), kept.of(work));
    exchange.send(tree.partner(bit), given.of(mine));
    co_await exchange.step();
  }
}

}  // namespace starling::coll
