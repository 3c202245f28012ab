#include "coll/algorithms/binomial_tree.hpp"
#include "coll/algorithms/in_segment.hpp"
#include "coll/algorithms/local.hpp"

namespace starling::coll {
namespace {

/// Below this many ranks the tree is at most two steps deep, and moves no more through the root than a ring does.
constexpr int fewest_ranks_for_ring = 5;

/// Below this many bytes for each rank, a ring's extra steps cost more than its bandwidth gains.
constexpr Bytes shortest_ring_piece = 16 * 1024;

/// Binomial tree: log n steps, each with all the data.
Coroutine broadcast_binomial(Exchange& exchange, const Buffer& buffer, int root) {
  const BinomialTree tree(exchange, root);
  if (!tree.at_root()) {
    exchange.receive(tree.parent(), buffer);
    co_await exchange.step();
  }
  tree.for_each_child([&](int child, int /*first*/, int /*count*/) { exchange.send(child, buffer); });
  co_await exchange.step();
}

/// The root scatters n pieces down the tree, and they then go round the ring: log n + n - 1 steps, in which no rank
/// sends more than twice the data.
Coroutine broadcast_scatter_ring_allgather(Exchange& exchange, const Buffer& buffer, int root) {
  const BinomialTree tree(exchange, root);
  const int relative_rank = exchange.ahead(exchange.rank(), -root);
  Packed packed(exchange, buffer, exchange.place_for(buffer));
  const Buffer bytes = tree.at_root() ? packed.load() : packed.bytes();
  const auto pieces = [&](int first, int count) {
    const auto start = [&](int piece) {
      return piece == exchange.size() ? bytes.size() : bytes.size() / exchange.size() * piece;
    };
    return bytes.part(start(first), start(first + count) - start(first));
  };

  if (!tree.at_root()) {
    exchange.receive(tree.parent(), pieces(relative_rank, tree.subtree_size()));
    co_await exchange.step();
  }
  tree.for_each_child(
      [&](int child, int first, int count) { exchange.send(child, pieces(relative_rank + first, count)); });
  co_await exchange.step();

  // The root does not receive, because it has all the data and its buffer may be read-only.
  const int next = exchange.ahead(exchange.rank(), 1);
  for (int step = 0; step < exchange.size() - 1; ++step) {
    if (next != root) exchange.send(next, pieces(exchange.ahead(relative_rank, -step), 1));
    if (!tree.at_root()) {
      exchange.receive(exchange.ahead(exchange.rank(), -1), pieces(exchange.ahead(relative_rank, -step - 1), 1));
    }
    co_await exchange.step();
  }
  if (!tree.at_root()) packed.store();
}

/// The data enters each host once.
Coroutine broadcast_hierarchical(Exchange& exchange, const Buffer& buffer, int root) {
  const Hierarchy& hosts = *exchange.hierarchy();
  if (hosts.is_leader(root)) {
    co_await exchange.among_leaders(root, [&] { return local_broadcast(exchange, buffer, hosts.host_of(root)); });
  }
  co_await exchange.on_host([&] { return local_broadcast(exchange, buffer, hosts.leader(root)); });
}

Coroutine broadcast_inter(Exchange& exchange, const Buffer& buffer, int root) {
  if (root == root_here) exchange.send(exchange.remote(0), buffer);
  if (root >= 0 && exchange.rank() == 0) exchange.receive(exchange.remote(root), buffer);
  co_await exchange.step();
  if (root >= 0) co_await local_broadcast(exchange, buffer, 0);
}

}  // namespace

Coroutine local_broadcast(Exchange& exchange, const Buffer& buffer, int root) {
  if (exchange.segment()) return (on_device(buffer) ? broadcast_staged : broadcast_shm)(exchange, buffer, root);
  if (exchange.hierarchy()) return broadcast_hierarchical(exchange, buffer, root);
  const bool long_data = !exchange.oversubscribed() && exchange.size() >= fewest_ranks_for_ring &&
                         buffer.size() / exchange.size() >= shortest_ring_piece;
  return long_data ? broadcast_scatter_ring_allgather(exchange, buffer, root)
                   : broadcast_binomial(exchange, buffer, root);
}

Coroutine broadcast(Exchange& exchange, const Buffer& buffer, int root) {
  return exchange.inter() ? broadcast_inter(exchange, buffer, root) : local_broadcast(exchange, buffer, root);
}

}  // namespace starling::coll
