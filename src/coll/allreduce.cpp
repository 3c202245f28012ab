#include "base/streaming_copy.hpp"
#include "coll/local.hpp"
#include "coll/reduction_tree.hpp"
#include "datatype/named_types.hpp"

namespace starling::coll {
namespace {

/// The rank that stood for a pair hands the result to the other.
void share_with_mate(Exchange& exchange, const ReductionTree& tree, Span result) {
  const Buffer buffer = as_buffer(result);
  tree.stands_for_leaf() ? exchange.send(tree.mate(), buffer) : exchange.receive(tree.mate(), buffer);
}

/// Bytes from all ranks together, up to which one of them can collect it all in less than a context switch or two.
constexpr Bytes most_to_collect = 64 * 1024;

/// Recursive doubling: log n steps, each with all the data.
Routine reduce_by_doubling(Exchange& exchange, const Buffer& data, const Buffer& room, const Reduction& reduction) {
  const ReductionTree tree(exchange);
  Packed input(data);
  Packed output(room);
  Scratch spare(room.size());
  Span mine = input.load();
  if (tree.paired()) {
    co_await combine_pair(exchange, tree, mine, output.bytes(), reduction);
    mine = output.bytes();
  }
  for (int bit = 1; bit < tree.leaves() && tree.stands_for_leaf(); bit *= 2) {
    // What is being sent cannot be overwritten.
    const Span result = mine.data() == output.bytes().data() ? spare.bytes() : output.bytes();
    exchange.send(tree.partner(bit), as_buffer(mine));
    exchange.receive_and_combine(tree.partner(bit), reduction, mine, result);
    co_await exchange.step();
    mine = result;
  }
  if (tree.paired()) {
    share_with_mate(exchange, tree, mine);
    co_await exchange.step();
  }
  output.store(mine);
}

/// Rabenseifner's algorithm: 2 log n steps, in which a rank sends the data twice in all.
Routine reduce_by_halving(Exchange& exchange, const Buffer& data, const Buffer& room, const Reduction& reduction) {
  const ReductionTree tree(exchange);
  Packed input(data);
  Packed output(room);
  const Span result = output.bytes();
  co_await reduce_to_slices(exchange, tree, input.load(), result, reduction);
  for (int bit = tree.leaves() / 2; bit > 0 && tree.stands_for_leaf(); bit /= 2) {
    const auto slice_of = [&](int leaf) {
      return as_buffer(ReductionTree::slice(leaf, 2 * bit, room.size(), reduction.unit()).of(result));
    };
    exchange.send(tree.partner(bit), slice_of(tree.leaf()));
    exchange.receive(tree.partner(bit), slice_of(tree.leaf() ^ bit));
    co_await exchange.step();
  }
  if (tree.paired()) {
    share_with_mate(exchange, tree, result);
    co_await exchange.step();
  }
  output.store();
}

/// Rank 0 collects all the data and works through the tree alone: 2n messages, and one turn on a CPU for each rank.
Routine reduce_at_first_rank(Exchange& exchange, const Buffer& data, const Buffer& room, const Reduction& reduction) {
  if (exchange.rank() != 0) {
    // The result cannot come before the data has left, even if it replaces it.
    exchange.send(0, data);
    exchange.receive(0, room);
    co_await exchange.step();
    co_return;
  }

  const Bytes size = room.size();
  Scratch all(exchange.size() * size);
  exchange.copy(data, all.part(0, size));
  for (int rank = 1; rank < exchange.size(); ++rank) exchange.receive(rank, all.part(rank * size, size));
  co_await exchange.step();

  const ReductionTree tree(exchange);
  const auto combine = [&](int left, int right) {
    std::byte* result = all.bytes().data() + left * size;
    if (size > 0) reduction.combine(result, all.bytes().data() + right * size, result, size);
  };
  for (int pair = 0; pair < exchange.size() - tree.leaves(); ++pair) combine(2 * pair, 2 * pair + 1);
  for (int bit = 1; bit < tree.leaves(); bit *= 2) {
    for (int leaf = 0; leaf < tree.leaves(); leaf += 2 * bit) combine(tree.rank_of(leaf), tree.rank_of(leaf + bit));
  }

  for (int rank = 1; rank < exchange.size(); ++rank) exchange.send(rank, all.part(0, size));
  exchange.copy(all.part(0, size), room);
  co_await exchange.step();
}

Routine reduce_on_one_level(Exchange& exchange, const Buffer& data, const Buffer& room, const Reduction& reduction) {
  if (exchange.crowded() && exchange.size() > 2 && room.size() <= most_to_collect / exchange.size()) {
    return reduce_at_first_rank(exchange, data, room, reduction);
  }
  return ReductionTree(exchange).worth_halving(room.size()) ? reduce_by_halving(exchange, data, room, reduction)
                                                            : reduce_by_doubling(exchange, data, room, reduction);
}

/// A round for each piece of the data. Each rank's is copied once at most, and the result never.
Routine reduce_on_board(Exchange& exchange, const Buffer& data, const Buffer& room, const Reduction& reduction) {
  const Board* board = exchange.board();
  if (!board) co_return co_await reduce_on_one_level(exchange, data, room, reduction);
  Packed input(data);
  Packed output(room);
  const Span mine = input.load();
  const Span result = output.bytes();
  const Bytes size = std::ssize(result);
  // The ranks share the caches.
  const bool outgrows_caches = !reduction.calls_user() && size >= base::beyond_caches / exchange.size();
  Bytes done = 0;
  do {
    const Bytes piece =
        size - done <= Board::capacity ? size - done : Board::capacity - Board::capacity % reduction.unit();
    exchange.meet({.whole = size, .operand = mine.subspan(done, piece), .reduction = &reduction});
    co_await exchange.step();
    if (!board->unanimous()) co_return;
    const Span part = result.subspan(done, piece);
    outgrows_caches ? board->reduce_past_caches(part, reduction) : board->reduce_into(part, reduction);
    done += piece;
  } while (done < size);
  output.store();
}

/// Each host's ranks combine their data, then the hosts do, and each passes the result round.
Routine reduce_by_hosts(Exchange& exchange, const Buffer& data, const Buffer& room, const Reduction& reduction) {
  Packed input(data);
  Packed output(room);
  const Buffer result = as_buffer(output.bytes());
  co_await exchange.on_host([&] { return local_reduce(exchange, input.load(), output.bytes(), reduction, 0); });
  if (exchange.hierarchy()->leads(0)) {
    co_await exchange.among_leaders(0, [&] { return reduce_on_one_level(exchange, result, result, reduction); });
  }
  co_await exchange.on_host([&] { return local_broadcast(exchange, result, 0); });
  output.store();
}

Routine inter_allreduce(Exchange& exchange, const Buffer& data, const Buffer& room, const Reduction& reduction) {
  Packed input(data);
  Packed output(room);
  const Span result = exchange.rank() == 0 ? output.bytes() : Span();
  co_await swap_reductions(exchange, input.load(), result, reduction);
  if (exchange.rank() == 0) output.store();
  co_await local_broadcast(exchange, room, 0);
}

}  // namespace

Routine allreduce(Exchange& exchange, const OrInPlace<Buffer>& data, const Buffer& room, const Reduction& reduction) {
  const Buffer& input = data ? *data : room;
  if (exchange.inter()) return inter_allreduce(exchange, input, room, reduction);
  if (hierarchy_for(exchange, reduction)) return reduce_by_hosts(exchange, input, room, reduction);
  // Ranks that give a user's function different datatypes would cut the data into different pieces.
  if ((!reduction.calls_user() || room.size() <= Board::capacity) && exchange.book_board(room.size())) {
    return reduce_on_board(exchange, input, room, reduction);
  }
  return reduce_on_one_level(exchange, input, room, reduction);
}

Routine keep_least(Exchange& exchange, std::span<std::uint64_t> values) {
  const datatype::Datatype& type = datatype::named_type(datatype::Named::unsigned_long_long);
  const Reduction least(datatype::named_operation(datatype::Operator::min), type);
  const Buffer buffer{reinterpret_cast<std::uintptr_t>(values.data()), std::ssize(values), &type};
  const OrInPlace<Buffer> in_place;
  co_await allreduce(exchange, in_place, buffer, least);
}

}  // namespace starling::coll
