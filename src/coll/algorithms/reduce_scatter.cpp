#include <algorithm>

#include "coll/algorithms/in_segment.hpp"
#include "coll/algorithms/local.hpp"
#include "coll/algorithms/reduction_tree.hpp"

namespace starling::coll {
namespace {

/// Recursive halving, and one more step in which each leaf sends its slice to the ranks whose blocks lie in it.
/// `offsets` gives the start of each rank's block in the packed data, and then the end of the last block.
Coroutine reduce_scatter_halving(Exchange& exchange, const Buffer send_buffer, const Buffer& receive_buffer,
                                 const std::vector<Bytes> offsets, const Reduction& reduction) {
  const int rank = exchange.rank();
  const Bytes total = offsets.back();
  const auto block_of = [&](int owner) { return Slice{offsets[owner], offsets[owner + 1] - offsets[owner]}; };
  Packed input(exchange, send_buffer, reduction);
  Packed output(exchange, receive_buffer, reduction);
  ScratchBuffer work(total, exchange.place_for(send_buffer, &reduction));

  if (exchange.inter()) {
    const Buffer theirs = rank == 0 ? work.all() : Buffer();
    co_await exchange_reductions(exchange, input.load(), theirs, reduction);
    for (int owner = 0; rank == 0 && owner < exchange.size(); ++owner) {
      const Buffer block = block_of(owner).of(theirs);
      owner == 0 ? exchange.copy(block, receive_buffer) : exchange.send(owner, block);
    }
    if (rank != 0) exchange.receive(0, receive_buffer);
    co_await exchange.step();
    co_return;
  }
  if (exchange.size() == 1) {
    output.store(input.load());
    co_return;
  }

  const ReductionTree tree(exchange);
  co_await reduce_to_slices(exchange, tree, input.load(), work.all(), reduction);
  const auto slice_of = [&](int leaf) { return ReductionTree::slice(leaf, tree.leaves(), total, reduction.unit()); };
  const Slice held = slice_of(tree.leaf());
  for (int owner = 0; tree.represents_leaf() && owner < exchange.size(); ++owner) {
    const Slice part = overlap(held, block_of(owner));
    if (part.size > 0 && owner != rank) exchange.send(owner, part.of(work.all()));
  }
  for (int leaf = 0; leaf < tree.leaves(); ++leaf) {
    const Slice part = overlap(slice_of(leaf), block_of(rank));
    if (part.size <= 0) continue;
    const Buffer place = output.bytes().part(part.offset - offsets[rank], part.size);
    const int holder = tree.rank_of(leaf);
    holder == rank ? exchange.copy(part.of(work.all()), place) : exchange.receive(holder, place);
  }
  co_await exchange.step();
  output.store();
}

Coroutine reduce_scatter_blocks(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                                const Reduction& reduction, auto count_of) {
  std::vector<Bytes> offsets(exchange.size() + 1);
  Count total = 0;
  for (int rank = 0; rank < exchange.size(); ++rank) {
    total += count_of(rank);
    offsets[rank + 1] = total * receive_buffer.type->size();
  }
  const Buffer input = send_buffer ? *send_buffer : receive_buffer.slice(0, total);
  if (!reduces_in_segment(exchange, reduction)) {
    return reduce_scatter_halving(exchange, input, receive_buffer, std::move(offsets), reduction);
  }
  return pack_and_run(exchange, input, receive_buffer, reduction,
                      [&exchange, &reduction, starts = std::move(offsets)](const Buffer& mine, const Buffer& result) {
                        return reduce_scatter_shm(exchange, span_of(mine), span_of(result), starts, reduction);
                      });
}

}  // namespace

Coroutine reduce_scatter(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                         const std::vector<Count>& counts, const Reduction& reduction) {
  return reduce_scatter_blocks(exchange, send_buffer, receive_buffer, reduction,
                               [&](int rank) { return counts[rank]; });
}

Coroutine reduce_scatter_block(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                               const Reduction& reduction) {
  return reduce_scatter_blocks(exchange, send_buffer, receive_buffer, reduction,
                               [&](int /*rank*/) { return receive_buffer.count; });
}

}  // namespace starling::coll
