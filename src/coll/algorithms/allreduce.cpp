// The allreduce algorithms. `allreduce`, near the end, chooses among them:
//
//   allreduce_inter               on an inter-communicator
//   allreduce_alone               with one rank
//   allreduce_hierarchical        on several hosts, some of which have several ranks
//   allreduce_shm                 on one host, if the call has the shared-memory segment
//   allreduce_linear              otherwise, for short data on an oversubscribed host
//   allreduce_rabenseifner        otherwise, for long data
//   allreduce_recursive_doubling  otherwise
//
// coll/algorithms/segment_use.hpp says whether a call gets the segment. A communicator's first 15 calls do not.
#include "coll/algorithms/in_segment.hpp"
#include "coll/algorithms/local.hpp"
#include "coll/algorithms/reduction_tree.hpp"
#include "datatype/named_types.hpp"

namespace starling::coll {
namespace {

/// The rank that represented a pair in the tree sends the result to the other rank of the pair.
void share_within_pair(Exchange& exchange, const ReductionTree& tree, Buffer result) {
  const Buffer buffer = result;
  tree.represents_leaf() ? exchange.send(tree.pair_partner(), buffer) : exchange.receive(tree.pair_partner(), buffer);
}

/// Up to this many bytes from all ranks together, one rank can collect them in the time of a context switch or two.
constexpr Bytes most_bytes_for_linear = 64 * 1024;

/// Recursive doubling: log n steps, each with all the data.
Coroutine allreduce_recursive_doubling(Exchange& exchange, const Buffer& send_buffer, const Buffer& receive_buffer,
                                       const Reduction& reduction) {
  const ReductionTree tree(exchange);
  Packed input(exchange, send_buffer, reduction);
  Packed output(exchange, receive_buffer, reduction);
  ScratchBuffer spare(receive_buffer.size(), exchange.place_for(receive_buffer, &reduction));
  Buffer mine = input.load();
  if (tree.paired()) {
    co_await combine_pair(exchange, tree, mine, output.bytes(), reduction);
    mine = output.bytes();
  }
  for (int bit = 1; bit < tree.leaves() && tree.represents_leaf(); bit *= 2) {
    // What is being sent cannot be overwritten.
    const Buffer result = mine.address == output.bytes().address ? spare.all() : output.bytes();
    exchange.receive_and_combine(tree.partner(bit), reduction, mine, result);
    exchange.send(tree.partner(bit), mine);
    co_await exchange.step();
    mine = result;
  }
  if (tree.paired()) {
    share_within_pair(exchange, tree, mine);
    co_await exchange.step();
  }
  output.store(mine);
}

/// Rabenseifner's algorithm: 2 log n steps, in which a rank sends the data twice in all.
Coroutine allreduce_rabenseifner(Exchange& exchange, const Buffer& send_buffer, const Buffer& receive_buffer,
                                 const Reduction& reduction) {
  const ReductionTree tree(exchange);
  Packed input(exchange, send_buffer, reduction);
  Packed output(exchange, receive_buffer, reduction);
  const Buffer result = output.bytes();
  co_await reduce_to_slices(exchange, tree, input.load(), result, reduction);
  for (int bit = tree.leaves() / 2; bit > 0 && tree.represents_leaf(); bit /= 2) {
    const auto slice_of = [&](int leaf) {
      return ReductionTree::slice(leaf, 2 * bit, receive_buffer.size(), reduction.unit()).of(result);
    };
    exchange.receive(tree.partner(bit), slice_of(tree.leaf() ^ bit));
    exchange.send(tree.partner(bit), slice_of(tree.leaf()));
    co_await exchange.step();
  }
  if (tree.paired()) {
    share_within_pair(exchange, tree, result);
    co_await exchange.step();
  }
  output.store();
}

/// Rank 0 collects all the data and evaluates the tree alone: 2n messages, and each rank is scheduled once.
Coroutine allreduce_linear(Exchange& exchange, const Buffer& send_buffer, const Buffer& receive_buffer,
                           const Reduction& reduction) {
  if (exchange.rank() != 0) {
    // The result cannot arrive before the data has been sent, so the two buffers may be the same.
    exchange.send(0, send_buffer);
    exchange.receive(0, receive_buffer);
    co_await exchange.step();
    co_return;
  }

  const Bytes size = receive_buffer.size();
  ScratchBuffer all(exchange.size() * size);
  exchange.copy(send_buffer, all.part(0, size));
  for (int rank = 1; rank < exchange.size(); ++rank) exchange.receive(rank, all.part(rank * size, size));
  co_await exchange.step();

  const ReductionTree tree(exchange);
  const auto combine = [&](int left, int right) {
    const Buffer result = all.part(left * size, size);
    exchange.combine(reduction, result, all.part(right * size, size), result);
  };
  for (int pair = 0; pair < exchange.size() - tree.leaves(); ++pair) combine(2 * pair, 2 * pair + 1);
  for (int bit = 1; bit < tree.leaves(); bit *= 2) {
    for (int leaf = 0; leaf < tree.leaves(); leaf += 2 * bit) combine(tree.rank_of(leaf), tree.rank_of(leaf + bit));
  }

  for (int rank = 1; rank < exchange.size(); ++rank) exchange.send(rank, all.part(0, size));
  exchange.copy(all.part(0, size), receive_buffer);
  co_await exchange.step();
}

Coroutine allreduce_flat(Exchange& exchange, const Buffer& send_buffer, const Buffer& receive_buffer,
                         const Reduction& reduction) {
  if (exchange.oversubscribed() && exchange.size() > 2 &&
      receive_buffer.size() <= most_bytes_for_linear / exchange.size()) {
    return allreduce_linear(exchange, send_buffer, receive_buffer, reduction);
  }
  return ReductionTree(exchange).use_halving(receive_buffer.size())
             ? allreduce_rabenseifner(exchange, send_buffer, receive_buffer, reduction)
             : allreduce_recursive_doubling(exchange, send_buffer, receive_buffer, reduction);
}

/// A reduce within each host, an allreduce among the hosts' leaders, and a broadcast within each host. Long data has a
/// leader for each slice, and those leaders use the network at the same time.
Coroutine allreduce_hierarchical(Exchange& exchange, const Buffer& send_buffer, const Buffer& receive_buffer,
                                 const Reduction& reduction) {
  Packed input(exchange, send_buffer, reduction);
  Packed output(exchange, receive_buffer, reduction);
  const HostSlices slices(*exchange.hierarchy(), receive_buffer.size(), reduction);
  co_await reduce_on_host(exchange, slices, input.load(), output.bytes(), reduction);
  if (const std::optional<int> own = slices.own()) {
    const Buffer ours = slices[*own].of(output.bytes());
    co_await exchange.among_slice_leaders([&] { return allreduce_flat(exchange, ours, ours, reduction); });
  }
  for (int slice = 0; slice < slices.count(); ++slice) {
    const Buffer result = slices[slice].of(output.bytes());
    co_await exchange.on_host([&] { return local_broadcast(exchange, result, slices.leader(slice)); });
  }
  output.store();
}

Coroutine allreduce_alone(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer) {
  if (send_buffer) exchange.copy(*send_buffer, receive_buffer);
  co_return;
}

Coroutine allreduce_inter(Exchange& exchange, const Buffer& send_buffer, const Buffer& receive_buffer,
                          const Reduction& reduction) {
  Packed input(exchange, send_buffer, reduction);
  Packed output(exchange, receive_buffer, reduction);
  const Buffer result = exchange.rank() == 0 ? output.bytes() : Buffer();
  co_await exchange_reductions(exchange, input.load(), result, reduction);
  if (exchange.rank() == 0) output.store();
  co_await local_broadcast(exchange, receive_buffer, 0);
}

}  // namespace

Coroutine allreduce(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                    const Reduction& reduction) {
  const Buffer& input = send_buffer ? *send_buffer : receive_buffer;
  if (exchange.inter()) return allreduce_inter(exchange, input, receive_buffer, reduction);
  if (exchange.size() == 1) return allreduce_alone(exchange, send_buffer, receive_buffer);
  if (hierarchy_for(exchange, reduction)) return allreduce_hierarchical(exchange, input, receive_buffer, reduction);
  if (reduces_in_segment(exchange, reduction)) {
    return on_packed(exchange, input, receive_buffer, reduction, [&](const Buffer& mine, const Buffer& result) {
      return allreduce_shm(exchange, span_of(mine), span_of(result), reduction);
    });
  }
  return allreduce_flat(exchange, input, receive_buffer, reduction);
}

Coroutine allreduce_min(Exchange& exchange, std::span<std::uint64_t> values) {
  const datatype::Datatype& type = datatype::named_type(datatype::Named::unsigned_long_long);
  const Reduction least(datatype::named_operation(datatype::Operator::min), type);
  const Buffer buffer{reinterpret_cast<std::uintptr_t>(values.data()), std::ssize(values), &type};
  const OrInPlace<Buffer> in_place;
  co_await allreduce(exchange, in_place, buffer, least);
}

}  // namespace starling::coll
