// Reduce, allreduce and reduce-scatter in the segment: the choice of algorithm, and the algorithms for long data. They
// differ only in which part of the total each rank wants.
#include <algorithm>
#include <utility>

#include "base/streaming_copy.hpp"
#include "coll/algorithms/in_segment.hpp"

namespace starling::coll {
namespace {

/// Which part of a reduction's total each rank is to receive. By default each receives all of it.
struct Recipients {
  std::optional<int> root{};
  std::span<const Bytes> offsets{};  ///< These are as for `reduce_scatter_shm`.

  [[nodiscard]] bool all() const { return !root && offsets.empty(); }

  [[nodiscard]] Slice wanted_by(int rank, Bytes total_size) const {
    if (!offsets.empty()) return {offsets[rank], offsets[rank + 1] - offsets[rank]};
    return {0, all() || rank == root ? total_size : 0};
  }
};

/// A piece of the data, divided evenly and in whole elements among the ranks of a domain.
class Slicing {
 public:
  Slicing(Domain domain, Bytes size, Bytes unit) : domain_(domain), units_(size / unit), unit_(unit) {}

  [[nodiscard]] Slice of(int position) const {
    return {start_of(position), start_of(position + 1) - start_of(position)};
  }

  /// The position of the rank whose slice has this byte.
  [[nodiscard]] int holder_of(Bytes offset) const {
    return domain_.begin + static_cast<int>(((offset / unit_ + 1) * domain_.size() - 1) / units_);
  }

  /// The ranks whose slices have any of these bytes.
  [[nodiscard]] Domain holders_of(Slice bytes) const {
    return bytes.size > 0 ? Domain{holder_of(bytes.offset), holder_of(bytes.end() - 1) + 1} : Domain{};
  }

  /// A rank posts its slices of the domain's partial results this far apart.
  [[nodiscard]] Bytes stride() const { return (units_ + domain_.size() - 1) / domain_.size() * unit_; }

 private:
  [[nodiscard]] Bytes start_of(int position) const {
    return units_ * (position - domain_.begin) / domain_.size() * unit_;
  }

  Domain domain_;
  Count units_;
  Bytes unit_;
};

/// One piece of a long reduction. Each step reads slices that some ranks posted in the step before, and writes this
/// rank's post for the next. The operands are posts of a barrier, and the rest lie in the epoch that follows it.
class SlicedPiece {
 public:
  /// Writes the operand for the barrier, except for the slice that this rank will combine itself.
  SlicedPiece(Exchange& exchange, std::span<const std::byte> operand, const Reduction& reduction)
      : exchange_(exchange),
        segment_(*exchange.segment()),
        tree_(segment_.tree()),
        reduction_(reduction),
        operand_(operand),
        published_(segment_.posts(Segment::fan_in, Segment::fan_in_capacity)) {
    const Slice kept = own_slice(tree_.levels().front().whole);
    for (const Slice given : {Slice{0, kept.offset}, Slice{kept.end(), std::ssize(operand_) - kept.end()}}) {
      datatype::copy_bytes(operand_.subspan(given.offset, given.size), published_.own(given.offset, given.size).data());
    }
  }

  /// The longest piece for which there is room for every level's slices twice, on the way up and on the way down.
  static Bytes longest(const DomainTree& tree, Bytes unit) {
    const SliceBound& bound = tree.slice_bound();
    const Count room = Segment::one_way_capacity / 2 / unit - bound.rounding;
    return std::min(room * SliceBound::scale / bound.scaled_fraction, Segment::fan_in_capacity / unit) * unit;
  }

  [[nodiscard]] Slice own_slice(Domain domain) const { return slicing(domain).of(tree_.position()); }

  /// Waits for the last step's posts of those of a domain's ranks that hold some of these bytes.
  Coroutine await_holders(Domain domain, Slice bytes) {
    const Domain holders = slicing(domain).holders_of(bytes);
    for (int position = holders.begin; position < holders.end; ++position) {
      if (position != tree_.position()) co_await exchange_.post_of(tree_.rank_at(position), round_);
    }
  }

  /// Makes this rank's slice of the partial results of the level's domain.
  void combine(const DomainTree::Level& level) {
    const Slicing whole = slicing(level.whole);
    const Slice own = whole.of(tree_.position());
    const Segment::Posts next = next_posts(level);
    const Span work = next.own(0, std::max(level.reduction.work_count(), 1) * whole.stride());
    count_readers(level.parts[level.own_part], level.whole, level.reduction.operand_count(level.own_part));
    // The slice is combined in runs, within which each part's values come from one rank.
    for (Bytes at = own.offset, end = 0; at < own.end(); at = end) {
      end = own.end();
      for (const Domain part : level.parts) end = std::min(end, slicing(part).of(slicing(part).holder_of(at)).end());
      for (int part = 0; part < std::ssize(level.parts); ++part) {
        segment_.operands()[part] = operands_of(level, part, {at, end - at});
      }
      std::byte* results = work.data() + (at - own.offset);
      level.reduction.apply(segment_.operands(), {results, whole.stride()}, results, end - at, reduction_);
    }
    publish(next);
  }

  /// The reverse of `combine`: posts this rank's slice of the total, as the domain of the level below divides it.
  void spread(const DomainTree::Level& level, const DomainTree::Level& below) {
    const Slice own = own_slice(below.whole);
    const Segment::Posts next = next_posts(below);
    for (const Domain part : level.parts) count_readers(level.whole, part, 1);
    collect(level.whole, own, next.own(0, own.size).data());
    publish(next);
  }

  /// Copies some of the total from the slices that a domain's ranks have posted.
  void collect(Domain domain, Slice wanted, std::byte* result) const {
    const Slicing from = slicing(domain);
    for (Bytes at = wanted.offset; at < wanted.end();) {
      const int holder = from.holder_of(at);
      const Slice held = from.of(holder);
      const Bytes size = std::min(held.end(), wanted.end()) - at;
      datatype::copy_bytes(published_.of(tree_.rank_at(holder), at - held.offset, size), result + (at - wanted.offset));
      at += size;
    }
  }

  /// Counts the other ranks' `collect` from this one. `wanted_by(rank)` is a slice of the piece.
  void count_collectors(Domain domain, auto wanted_by) const {
    exchange_.count_traffic([&](auto count) {
      for (int position = domain.begin; position < domain.end; ++position) {
        const int reader = tree_.rank_at(position);
        const Slice read = overlap(slicing(domain).of(tree_.position()), wanted_by(reader));
        if (read.size > 0 && position != tree_.position()) count(reader, read.size);
      }
    });
  }

 private:
  [[nodiscard]] Segment::Posts next_posts(const DomainTree::Level& level) {
    const Bytes size = level.slice_bound.of(std::ssize(operand_) / reduction_.unit()) * reduction_.unit();
    return segment_.one_way_memory().from(std::exchange(used_, used_ + size));
  }

  void publish(const Segment::Posts& posts) {
    published_ = posts;
    round_ = segment_.begin_one_way_round();
    exchange_.post(round_);
  }

  [[nodiscard]] Slicing slicing(Domain domain) const { return {domain, std::ssize(operand_), reduction_.unit()}; }

  [[nodiscard]] PartialReduction::Operands operands_of(const DomainTree::Level& level, int part, Slice run) const {
    if (&level == &tree_.levels().front() && part == level.own_part) return {operand_.data() + run.offset, 0};
    const Slicing from = slicing(level.parts[part]);
    const int holder = from.holder_of(run.offset);
    const Bytes span = (level.reduction.operand_count(part) - 1) * from.stride() + run.size;
    return {published_.of(tree_.rank_at(holder), run.offset - from.of(holder).offset, span).data(), from.stride()};
  }

  /// Counts what the ranks of `to` read from this rank's slice of `from`, to make their own slices.
  void count_readers(Domain from, Domain to, int values) const {
    exchange_.count_traffic([&](auto count) {
      const Slice own = slicing(from).of(tree_.position());
      for (int position = to.begin; position < to.end; ++position) {
        const Slice read = overlap(own, slicing(to).of(position));
        if (read.size > 0 && position != tree_.position()) count(tree_.rank_at(position), values * read.size);
      }
    });
  }

  Exchange& exchange_;
  Segment& segment_;
  const DomainTree& tree_;
  const Reduction& reduction_;
  std::span<const std::byte> operand_;
  Segment::Posts published_;
  int round_ = Segment::fan_in;  ///< The round of `published_`.
  Bytes used_ = 0;
};

/// For each piece, a barrier and h hops, or 2 h - 1 for an allreduce. At each level, all the ranks of a domain share
/// the work of combining its parts' results, so a rank combines about 4/3 of the data in all. Only partial results
/// leave a domain, and an allreduce's total enters each domain once.
Coroutine reduce_in_slices(Exchange& exchange, Span mine, Span result, const Reduction& reduction,
                           const Recipients recipients) {
  Segment& segment = *exchange.segment();
  const std::span<const DomainTree::Level> levels = segment.tree().levels();
  const Bytes size = std::ssize(mine);
  const Slice wanted = recipients.wanted_by(exchange.rank(), size);
  const Bytes longest_piece = SlicedPiece::longest(segment.tree(), reduction.unit());
  segment.begin_algorithm(size);
  for (Bytes done = 0; done < size; done += longest_piece) {
    const Slice range{done, std::min(size - done, longest_piece)};
    SlicedPiece piece(exchange, range.of(mine), reduction);
    co_await end_epoch(exchange);
    if (!segment.calls_match()) co_return;
    piece.combine(levels.front());
    for (const DomainTree::Level& level : levels.subspan(1)) {
      for (const Domain part : level.parts) co_await piece.await_holders(part, piece.own_slice(level.whole));
      piece.combine(level);
    }
    std::size_t height = levels.size() - 1;
    for (; recipients.all() && height > 0; --height) {
      co_await piece.await_holders(levels[height].whole, piece.own_slice(levels[height - 1].whole));
      piece.spread(levels[height], levels[height - 1]);
    }
    segment.use_up_one_way_rounds();

    const Domain holders = levels[height].whole;
    const auto in_piece = [&](Slice part) { return Slice{part.offset - done, part.size}; };
    piece.count_collectors(holders, [&](int rank) { return in_piece(recipients.wanted_by(rank, size)); });
    if (const Slice part = overlap(range, wanted); part.size > 0) {
      co_await piece.await_holders(holders, in_piece(part));
      piece.collect(holders, in_piece(part), result.data() + (part.offset - wanted.offset));
    }
  }
}

/// For each piece, one barrier of the combining tree, after which a rank combines the last two operands straight into
/// its receive buffer. So contiguous input is copied at most once, and each rank is scheduled once for each piece.
Coroutine reduce_combining(Exchange& exchange, Span mine, Span result, const Reduction& reduction,
                           const Recipients recipients) {
  Segment& segment = *exchange.segment();
  const CombiningTree& tree = segment.combining_tree();
  const Bytes size = std::ssize(mine);
  const Slice wanted = recipients.wanted_by(exchange.rank(), size);
  // The ranks share the last-level cache, so each gets its share of the threshold.
  const bool outgrows_caches =
      recipients.all() && !reduction.calls_user() && size * exchange.size() >= base::streaming_copy_threshold;
  segment.begin_algorithm(size);
  Bytes done = 0;
  do {
    constexpr Bytes capacity = Segment::fan_in_capacity;
    const Slice piece{done, size - done <= capacity ? size - done : capacity - capacity % reduction.unit()};
    exchange.enter_combining_tree(piece.of(mine), &reduction);
    exchange.count_traffic([&](auto count) { count(exchange.ahead(exchange.rank(), 1), piece.size); });
    for (int side = 0; side < 2; ++side) co_await exchange.wait_for(tree.flag(side));
    exchange.leave_combining_tree();
    if (!segment.calls_match()) co_return;
    if (const Slice part = overlap(piece, wanted); part.size > 0) {
      const Span place = result.subspan(part.offset - wanted.offset, part.size);
      outgrows_caches ? tree.reduce_streaming(place, part.offset - done, piece.size, reduction)
                      : tree.reduce_into(place, part.offset - done, piece.size, reduction);
    }
    done = piece.end();
  } while (done < size);
}

Coroutine reduce_in_pieces(Exchange& exchange, Span mine, Span result, const Reduction& reduction,
                           const Recipients& recipients) {
  return exchange.segment()->oversubscribed() ? reduce_combining(exchange, mine, result, reduction, recipients)
                                              : reduce_in_slices(exchange, mine, result, reduction, recipients);
}

bool is_short_allreduce(Segment& segment, Bytes size) {
  return !segment.oversubscribed() && is_short_reduction(segment, size);
}

}  // namespace

Coroutine reduce_shm(Exchange& exchange, Span mine, Span result, const Reduction& reduction, int root) {
  return is_short_reduction(*exchange.segment(), std::ssize(mine))
             ? short_reduce_shm(exchange, mine, result, reduction, root)
             : reduce_in_pieces(exchange, mine, result, reduction, {.root = root});
}

Coroutine allreduce_shm(Exchange& exchange, Span mine, Span result, const Reduction& reduction) {
  return is_short_allreduce(*exchange.segment(), std::ssize(mine))
             ? short_allreduce_shm(exchange, mine, result, reduction)
             : reduce_in_pieces(exchange, mine, result, reduction, {});
}

Coroutine reduce_scatter_shm(Exchange& exchange, Span mine, Span result, std::span<const Bytes> offsets,
                             const Reduction& reduction) {
  const Recipients recipients{.offsets = offsets};
  if (is_short_allreduce(*exchange.segment(), std::ssize(mine))) {
    ScratchBuffer total(std::ssize(mine));
    co_await short_allreduce_shm(exchange, mine, total.bytes(), reduction);
    if (!exchange.segment()->calls_match()) co_return;
    std::ranges::copy(recipients.wanted_by(exchange.rank(), std::ssize(mine)).of(total.bytes()), result.begin());
  } else {
    co_await reduce_in_pieces(exchange, mine, result, reduction, recipients);
  }
}

}  // namespace starling::coll
