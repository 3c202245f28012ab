#include "coll/algorithms/in_segment.hpp"
#include "coll/algorithms/local.hpp"
#include "coll/algorithms/reduction_tree.hpp"

namespace starling::coll {
namespace {

/// Below this many bytes in a slice, the root spends longer on n messages than halving saves.
constexpr Bytes shortest_slice = 4 * 1024;

/// Binomial tree: log n steps, each with all the data. The root holds the result of each subtree that contains it. The
/// result of any other subtree is held by that subtree's first leaf.
Coroutine reduce_binomial(Exchange& exchange, Buffer mine, Buffer result, const Reduction& reduction, int root) {
  const ReductionTree tree(exchange, root);
  ScratchBuffer partial(mine.size(), mine.device);
  const auto work = [&] { return exchange.rank() == root ? result : partial.all(); };
  if (tree.paired()) {
    const Buffer combined = tree.represents_leaf() ? work() : Buffer();
    co_await combine_pair(exchange, tree, mine, combined, reduction);
    if (!tree.represents_leaf()) co_return;
    mine = combined;
  }

  const auto holder = [&](int leaf, int leaves) {
    const int first = leaf & -leaves;
    return (tree.leaf_of(root) & -leaves) == first ? root : tree.rank_of(first);
  };
  for (int bit = 1; bit < tree.leaves(); bit *= 2) {
    const int other = holder(tree.leaf() ^ bit, bit);
    if (holder(tree.leaf(), 2 * bit) == other) {
      exchange.send(other, mine);
      co_await exchange.step();
      co_return;
    }
    exchange.receive_and_combine(other, reduction, mine, work());
    co_await exchange.step();
    mine = work();
  }
  if (mine.address != result.address) exchange.copy(mine, result);
}

/// Recursive halving, after which the root collects the slices: log n + 1 steps, and twice the data through the root.
Coroutine reduce_halving_gather(Exchange& exchange, Buffer mine, Buffer result, const Reduction& reduction, int root) {
  const ReductionTree tree(exchange, root);
  const Bytes size = mine.size();
  ScratchBuffer partial(size, mine.device);
  const Buffer work = exchange.rank() == root ? result : partial.all();
  co_await reduce_to_slices(exchange, tree, mine, work, reduction);

  const auto slice_of = [&](int leaf) {
    return ReductionTree::slice(leaf, tree.leaves(), size, reduction.unit()).of(work);
  };
  if (exchange.rank() == root) {
    for (int leaf = 0; leaf < tree.leaves(); ++leaf) {
      if (leaf != tree.leaf()) exchange.receive(tree.rank_of(leaf), slice_of(leaf));
    }
  } else if (tree.represents_leaf()) {
    exchange.send(root, slice_of(tree.leaf()));
  }
  co_await exchange.step();
}

/// A reduce within each host, and then one among the hosts' leaders.
Coroutine reduce_hierarchical(Exchange& exchange, Buffer mine, Buffer result, const Reduction& reduction, int root) {
  const Hierarchy& hosts = *exchange.hierarchy();
  ScratchBuffer partial(hosts.is_leader(root) ? mine.size() : 0, mine.device);
  const Buffer ours = exchange.rank() == root ? result : partial.all();
  co_await exchange.on_host([&] { return local_reduce(exchange, mine, ours, reduction, hosts.leader(root)); });
  if (!hosts.is_leader(root)) co_return;
  co_await exchange.among_leaders(root,
                                  [&] { return local_reduce(exchange, ours, ours, reduction, hosts.host_of(root)); });
}

/// The same for long data, with a leader for each slice. The leaders on the root's host then send it their slices.
Coroutine reduce_hierarchical_in_slices(Exchange& exchange, const HostSlices slices, Buffer mine, Buffer result,
                                        const Reduction& reduction, int root) {
  const Hierarchy& hosts = *exchange.hierarchy();
  const bool at_root = exchange.rank() == root;
  const std::optional<int> own = slices.own();
  ScratchBuffer partial(own ? mine.size() : 0, mine.device);
  const Buffer ours = at_root ? result : partial.all();
  co_await reduce_on_host(exchange, slices, mine, ours, reduction);
  if (own) {
    const Buffer part = slices[*own].of(ours);
    co_await exchange.among_slice_leaders(
        [&] { return local_reduce(exchange, part, part, reduction, hosts.host_of(root)); });
    if (!at_root && hosts.host_of(root) == hosts.host_of(exchange.rank())) exchange.send(root, part);
  }
  for (int slice = 0; at_root && slice < slices.count(); ++slice) {
    if (slice != own) exchange.receive(hosts.host()[slices.leader(slice)], slices[slice].of(result));
  }
  co_await exchange.step();
}

Coroutine reduce_in_segment(Exchange& exchange, const Buffer& send_buffer, const Buffer& receive_buffer,
                            const Reduction& reduction, int root) {
  return on_packed(exchange, send_buffer, receive_buffer, reduction,
                   [&exchange, &reduction, root](const Buffer& mine, const Buffer& result) {
                     return reduce_shm(exchange, span_of(mine), span_of(result), reduction, root);
                   });
}

Coroutine reduce_inter(Exchange& exchange, const Buffer& send_buffer, const Buffer& receive_buffer,
                       const std::optional<Reduction>& reduction, int root) {
  if (root == root_here) exchange.receive(exchange.remote(0), receive_buffer);
  ScratchBuffer ours(exchange.rank() == 0 ? send_buffer.size() : 0, exchange.place_for(send_buffer));
  if (root >= 0 && reduction) {
    Packed input(exchange, send_buffer, *reduction);
    co_await local_reduce(exchange, input.load(), ours.all(), *reduction, 0);
    if (exchange.rank() == 0) exchange.send(exchange.remote(root), ours.all());
  }
  co_await exchange.step();
}

}  // namespace

Coroutine reduce_on_host(Exchange& exchange, const HostSlices& slices, Buffer mine, Buffer result,
                         const Reduction& reduction) {
  for (int slice = 0; slice < slices.count(); ++slice) {
    const Buffer part = slice == slices.own() ? slices[slice].of(result) : Buffer();
    co_await exchange.on_host(
        [&] { return local_reduce(exchange, slices[slice].of(mine), part, reduction, slices.leader(slice)); });
  }
}

Coroutine local_reduce(Exchange& exchange, Buffer mine, Buffer result, const Reduction& reduction, int root) {
  if (reduces_in_segment(exchange, reduction)) return reduce_in_segment(exchange, mine, result, reduction, root);
  if (const Hierarchy* hosts = hierarchy_for(exchange, reduction)) {
    const HostSlices slices(*hosts, mine.size(), reduction);
    return slices.count() > 1 ? reduce_hierarchical_in_slices(exchange, slices, mine, result, reduction, root)
                              : reduce_hierarchical(exchange, mine, result, reduction, root);
  }
  // Halving shares the work out but adds to it, which is no gain to two ranks or to ranks that share CPUs.
  const int leaves = ReductionTree(exchange).leaves();
  const bool long_data = !exchange.oversubscribed() && leaves > 2 && mine.size() / leaves >= shortest_slice;
  return long_data ? reduce_halving_gather(exchange, mine, result, reduction, root)
                   : reduce_binomial(exchange, mine, result, reduction, root);
}

Coroutine exchange_reductions(Exchange& exchange, Buffer mine, Buffer result, const Reduction& reduction) {
  ScratchBuffer ours(exchange.rank() == 0 ? mine.size() : 0, mine.device);
  co_await local_reduce(exchange, mine, ours.all(), reduction, 0);
  if (exchange.rank() != 0) co_return;
  exchange.send(exchange.remote(0), ours.all());
  exchange.receive(exchange.remote(0), result);
  co_await exchange.step();
}

Coroutine reduce(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                 const std::optional<Reduction>& reduction, int root) {
  const Buffer& input = send_buffer ? *send_buffer : receive_buffer;
  if (exchange.inter() || !reduction) return reduce_inter(exchange, input, receive_buffer, reduction, root);
  const Buffer output = exchange.rank() == root ? receive_buffer : Buffer();
  if (reduces_in_segment(exchange, *reduction)) return reduce_in_segment(exchange, input, output, *reduction, root);
  return on_packed(exchange, input, output, *reduction,
                   [&exchange, &its_reduction = *reduction, root](const Buffer& mine, const Buffer& result) {
                     return local_reduce(exchange, mine, result, its_reduction, root);
                   });
}

}  // namespace starling::coll
