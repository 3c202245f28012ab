#include <algorithm>

#include "coll/algorithms/in_segment.hpp"
#include "coll/algorithms/local.hpp"

namespace starling::coll {
namespace {

/// This limit bounds the transfers under way, and so the unexpected messages that any rank can get.
constexpr int peers_per_step = 32;

// Bruck's algorithm pays where a message costs more than moving its bytes (log n) / 2 times.
constexpr int fewest_ranks_for_bruck = 16;
constexpr Bytes largest_block_for_bruck = 256;

/// Every block goes straight to its rank: n - 1 messages in n / peers_per_step steps. Empty blocks of the v and w
/// forms, which are often most of them, are not sent.
Coroutine alltoall_scattered(Exchange& exchange, const Blocks& send_buffer, const Blocks& receive_buffer) {
  const int peers = exchange.inter() ? exchange.remote_size() : exchange.size();
  const int first_peer = exchange.inter() ? exchange.remote(0) : 0;
  const int shifts = std::max(exchange.size(), peers);
  const int rank = exchange.rank();
  const auto moves = [&](const Blocks& blocks, int peer) {
    return peer < peers && first_peer + peer != rank && (blocks.regular() || blocks[peer].size() > 0);
  };

  for (int first = 0; first < shifts; first += peers_per_step) {
    const int end = std::min(first + peers_per_step, shifts);
    for (int shift = first; shift < end; ++shift) {
      const int from = rank >= shift ? rank - shift : rank - shift + shifts;
      if (moves(receive_buffer, from)) exchange.receive(first_peer + from, receive_buffer[from]);
    }
    for (int shift = first; shift < end; ++shift) {
      const int to = rank + shift < shifts ? rank + shift : rank + shift - shifts;
      if (moves(send_buffer, to)) exchange.send(first_peer + to, send_buffer[to]);
    }
    if (first == 0 && !exchange.inter()) exchange.copy(send_buffer[rank], receive_buffer[rank]);
    co_await exchange.step();
  }
}

/// n steps, in each of which the ranks pair off and swap one block, so that only one block is ever set aside.
Coroutine alltoall_pairwise_in_place(Exchange& exchange, const Blocks& receive_buffer) {
  for (int shift = 0; shift < exchange.size(); ++shift) {
    const int partner = exchange.ahead(shift, -exchange.rank());
    const Buffer block = receive_buffer[partner];
    if (partner == exchange.rank() || block.size() == 0) continue;
    ScratchBuffer outgoing(block.size(), exchange.place_for(block));
    exchange.copy(block, outgoing.all());
    exchange.receive(partner, block);
    exchange.send(partner, outgoing.all());
    co_await exchange.step();
  }
}

/// Bruck's algorithm: log n steps, each with half of the blocks. The block at place p has p ranks to travel, and makes
/// one hop for each bit of p.
Coroutine alltoall_bruck(Exchange& exchange, const Blocks& send_buffer, const Blocks& receive_buffer) {
  const int size = exchange.size();
  const int rank = exchange.rank();
  const Bytes block = receive_buffer[0].size();
  ScratchBuffer places(size * block);
  ScratchBuffer outgoing(size / 2 * block);
  ScratchBuffer incoming(size / 2 * block);
  const auto at = [&](ScratchBuffer& scratch, int place) { return scratch.part(place * block, block); };

  for (int place = 0; place < size; ++place) exchange.copy(send_buffer[exchange.ahead(rank, place)], at(places, place));
  for (int bit = 1; bit < size; bit *= 2) {
    int count = 0;
    for (int place = bit; place < size; place = (place + 1) | bit)
      exchange.copy(at(places, place), at(outgoing, count++));
    exchange.send(exchange.ahead(rank, bit), outgoing.part(0, count * block));
    exchange.receive(exchange.ahead(rank, -bit), incoming.part(0, count * block));
    co_await exchange.step();
    count = 0;
    for (int place = bit; place < size; place = (place + 1) | bit)
      exchange.copy(at(incoming, count++), at(places, place));
  }
  for (int place = 0; place < size; ++place)
    exchange.copy(at(places, place), receive_buffer[exchange.ahead(rank, -place)]);
}

}  // namespace

Coroutine alltoall(Exchange& exchange, const OrInPlace<Blocks>& send_buffer, const Blocks& receive_buffer) {
  if (exchange.segment()) {
    return on_device(send_buffer) || on_device(receive_buffer) ? alltoall_staged(exchange, send_buffer, receive_buffer)
                                                               : alltoall_shm(exchange, send_buffer, receive_buffer);
  }
  if (receive_buffer.regular() && !exchange.inter() && exchange.size() >= fewest_ranks_for_bruck &&
      receive_buffer[0].size() <= largest_block_for_bruck) {
    return alltoall_bruck(exchange, send_buffer ? *send_buffer : receive_buffer, receive_buffer);
  }
  return send_buffer ? alltoall_scattered(exchange, *send_buffer, receive_buffer)
                     : alltoall_pairwise_in_place(exchange, receive_buffer);
}

}  // namespace starling::coll
