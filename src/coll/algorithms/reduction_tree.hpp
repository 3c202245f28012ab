// The one way in which a reduction's operands are grouped, whatever the count, the root or the algorithm.
//
// The number of leaves is a power of two. Where there are more ranks, the first ranks combine in pairs, and each pair
// makes one leaf. Then neighbouring subtrees combine, with the lower ranks on the left. So operations that do not
// commute come out right, and floating-point results have the same bits on every rank and in every run. The
// shared-memory segment follows the same tree, whatever the hardware (coll/shm/partial_reduction.hpp). With several
// hosts, reduce and allreduce use this tree within each host and again among the hosts.
#pragma once

#include <bit>
#include <optional>

#include "coll/algorithms/coroutine.hpp"
#include "coll/algorithms/exchange.hpp"
#include "datatype/reduction.hpp"

namespace starling::coll {

class ReductionTree {
 public:
  /// The first rank of a pair represents the pair's leaf, unless the second is `root`.
  explicit ReductionTree(const Exchange& exchange, int root = 0)
      : rank_(exchange.rank()),
        root_(root),
        leaves_(static_cast<int>(std::bit_floor<unsigned>(exchange.size()))),
        pairs_(exchange.size() - leaves_) {}

  [[nodiscard]] int leaves() const { return leaves_; }
  [[nodiscard]] int leaf_of(int rank) const { return rank < 2 * pairs_ ? rank / 2 : rank - pairs_; }
  [[nodiscard]] int first_rank_of(int leaf) const { return leaf < pairs_ ? 2 * leaf : leaf + pairs_; }
  [[nodiscard]] int rank_of(int leaf) const { return leaf == leaf_of(root_) ? root_ : first_rank_of(leaf); }

  // The next four functions describe this rank.
  [[nodiscard]] int leaf() const { return leaf_of(rank_); }
  [[nodiscard]] bool paired() const { return rank_ < 2 * pairs_; }
  [[nodiscard]] int pair_partner() const { return rank_ ^ 1; }
  [[nodiscard]] bool represents_leaf() const { return rank_of(leaf()) == rank_; }

  /// The rank whose leaf differs from ours in this bit.
  [[nodiscard]] int partner(int bit) const { return rank_of(leaf() ^ bit); }

  /// The part of the data that a leaf holds after halving it for each bit below `end_bit`.
  static Slice slice(int leaf, int end_bit, Bytes size, Bytes unit);

  /// Whether data is long enough that sharing the work, which takes twice the steps, is faster.
  [[nodiscard]] bool use_halving(Bytes size) const;

 private:
  int rank_;
  int root_;
  int leaves_;
  int pairs_;
};

/// Both ranks of a pair call this. The one that represents the leaf gets the pair's combination in `result`, which may
/// be `mine`.
Coroutine combine_pair(Exchange& exchange, const ReductionTree& tree, Buffer mine, Buffer result,
                       const datatype::Reduction& reduction);

/// Recursive halving: log n steps, in which a rank sends the data once in all. Afterwards each rank that represents a
/// leaf has that leaf's final slice of the reduction, at the slice's offset in `work`. `work` may be `mine`. The tree
/// must have at least two leaves.
Coroutine reduce_to_slices(Exchange& exchange, const ReductionTree& tree, Buffer mine, Buffer work,
                           const datatype::Reduction& reduction);

}  // namespace starling::coll
