#include "coll/algorithms/binomial_tree.hpp"
#include "coll/algorithms/blocks_by_host.hpp"
#include "coll/algorithms/collectives.hpp"
#include "coll/algorithms/in_segment.hpp"

namespace starling::coll {
namespace {

/// Binomial tree: log n steps. Each rank gets its subtree's blocks from its parent.
Coroutine scatter_binomial(Exchange& exchange, const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer,
                           int root, Bytes block) {
  const BinomialTree tree(exchange, root);
  ScratchBuffer subtree(tree.subtree_size() * block);
  if (tree.at_root()) {
    const int from_root_on = exchange.size() - root;
    exchange.copy(send_buffer.run(root, from_root_on), subtree.part(0, from_root_on * block));
    exchange.copy(send_buffer.run(0, root), subtree.part(from_root_on * block, root * block));
  } else {
    exchange.receive(tree.parent(), subtree.all());
    co_await exchange.step();
  }
  tree.for_each_child(
      [&](int child, int first, int count) { exchange.send(child, subtree.part(first * block, count * block)); });
  if (receive_buffer) exchange.copy(subtree.part(0, block), *receive_buffer);
  co_await exchange.step();
}

/// A scatter among the hosts' leaders, and then one within each host.
Coroutine scatter_hierarchical(Exchange& exchange, const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer,
                               int root, Bytes block) {
  const Hierarchy& hosts = *exchange.hierarchy();
  const BlocksByHost packed(exchange, block, root);
  const bool at_root = exchange.rank() == root;
  if (at_root) packed.for_each_block([&](int rank, const Buffer& its) { exchange.copy(send_buffer[rank], its); });
  if (hosts.is_leader(root)) {
    const OrInPlace<Buffer> run = at_root ? std::nullopt : OrInPlace<Buffer>(packed.own_run());
    const Blocks runs = packed.runs();
    co_await exchange.among_leaders(root, [&] { return scatter(exchange, runs, run, hosts.host_of(root)); });
  }
  const Blocks ours = packed.blocks_of_own_run();
  co_await exchange.on_host([&] { return scatter(exchange, ours, receive_buffer, hosts.leader(root)); });
}

}  // namespace

Coroutine scatter(Exchange& exchange, const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer, int root) {
  if (exchange.segment()) {
    return on_device(send_buffer) || on_device(receive_buffer)
               ? scatter_staged(exchange, send_buffer, receive_buffer, root)
               : scatter_shm(exchange, send_buffer, receive_buffer, root);
  }
  const Bytes block = exchange.rank() == root || !receive_buffer ? send_buffer[0].size() : receive_buffer->size();
  if (BlocksByHost::suit(exchange, block))
    return scatter_hierarchical(exchange, send_buffer, receive_buffer, root, block);
  return use_binomial_tree(exchange, block) ? scatter_binomial(exchange, send_buffer, receive_buffer, root, block)
                                            : scatter_varying(exchange, send_buffer, receive_buffer, root);
}

/// One step, in which the root sends straight to every rank. Only the root knows the sizes, so there can be no tree.
Coroutine scatter_varying(Exchange& exchange, const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer,
                          int root) {
  if (root == root_here) {
    for (int rank = 0; rank < exchange.remote_size(); ++rank) exchange.send(exchange.remote(rank), send_buffer[rank]);
  } else if (!exchange.inter() && root == exchange.rank()) {
    for (int rank = 0; rank < exchange.size(); ++rank) {
      if (rank != root) exchange.send(rank, send_buffer[rank]);
    }
    if (receive_buffer) exchange.copy(send_buffer[root], *receive_buffer);
  } else if (root >= 0 && receive_buffer) {
    exchange.receive(exchange.inter() ? exchange.remote(root) : root, *receive_buffer);
  }
  co_await exchange.step();
}

}  // namespace starling::coll
