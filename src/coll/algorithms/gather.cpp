#include "coll/algorithms/binomial_tree.hpp"
#include "coll/algorithms/blocks_by_host.hpp"
#include "coll/algorithms/collectives.hpp"
#include "coll/algorithms/in_segment.hpp"

namespace starling::coll {
namespace {

/// Binomial tree: log n steps. Each rank passes its subtree's blocks to its parent.
Coroutine gather_binomial(Exchange& exchange, const Buffer send_buffer, const Blocks& receive_buffer, int root) {
  const BinomialTree tree(exchange, root);
  const Bytes block = tree.at_root() ? receive_buffer[0].size() : send_buffer.size();
  ScratchBuffer subtree(tree.subtree_size() * block);
  exchange.copy(send_buffer, subtree.part(0, block));
  tree.for_each_child(
      [&](int child, int first, int count) { exchange.receive(child, subtree.part(first * block, count * block)); });
  co_await exchange.step();

  if (tree.at_root()) {
    const int from_root_on = exchange.size() - root;
    exchange.copy(subtree.part(0, from_root_on * block), receive_buffer.run(root, from_root_on));
    exchange.copy(subtree.part(from_root_on * block, root * block), receive_buffer.run(0, root));
  } else {
    exchange.send(tree.parent(), subtree.all());
    co_await exchange.step();
  }
}

/// A gather within each host, and then one among the hosts' leaders.
Coroutine gather_hierarchical(Exchange& exchange, const OrInPlace<Buffer> send_buffer, const Blocks& receive_buffer,
                              int root, Bytes block) {
  const Hierarchy& hosts = *exchange.hierarchy();
  const BlocksByHost packed(exchange, block, root);
  const Blocks ours = packed.blocks_of_own_run();
  co_await exchange.on_host([&] { return gather(exchange, send_buffer, ours, hosts.leader(root)); });
  if (!hosts.is_leader(root)) co_return;
  const bool at_root = exchange.rank() == root;
  const OrInPlace<Buffer> run = at_root ? std::nullopt : OrInPlace<Buffer>(packed.own_run());
  const Blocks runs = packed.runs();
  co_await exchange.among_leaders(root, [&] { return gather(exchange, run, runs, hosts.host_of(root)); });
  if (at_root) packed.for_each_block([&](int rank, const Buffer& its) { exchange.copy(its, receive_buffer[rank]); });
}

}  // namespace

Coroutine gather(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer, int root) {
  if (exchange.segment()) {
    return on_device(send_buffer) || on_device(receive_buffer)
               ? gather_staged(exchange, send_buffer, receive_buffer, root)
               : gather_shm(exchange, send_buffer, receive_buffer, root);
  }
  const Bytes block = exchange.rank() == root || !send_buffer ? receive_buffer[0].size() : send_buffer->size();
  if (BlocksByHost::suit(exchange, block)) {
    return gather_hierarchical(exchange, send_buffer ? *send_buffer : receive_buffer[root], receive_buffer, root,
                               block);
  }
  return use_binomial_tree(exchange, block)
             ? gather_binomial(exchange, send_buffer ? *send_buffer : receive_buffer[root], receive_buffer, root)
             : gather_varying(exchange, send_buffer, receive_buffer, root);
}

/// One step, in which every rank sends straight to the root. Only the root knows the sizes, so there can be no tree.
Coroutine gather_varying(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer,
                         int root) {
  if (root == root_here) {
    for (int rank = 0; rank < exchange.remote_size(); ++rank)
      exchange.receive(exchange.remote(rank), receive_buffer[rank]);
  } else if (!exchange.inter() && root == exchange.rank()) {
    for (int rank = 0; rank < exchange.size(); ++rank) {
      if (rank != root) exchange.receive(rank, receive_buffer[rank]);
    }
    if (send_buffer) exchange.copy(*send_buffer, receive_buffer[root]);
  } else if (root >= 0 && send_buffer) {
    exchange.send(exchange.inter() ? exchange.remote(root) : root, *send_buffer);
  }
  co_await exchange.step();
}

}  // namespace starling::coll
