#include <algorithm>
#include <bit>

#include "coll/local.hpp"

namespace starling::coll {
namespace {

/// Peers in one step. It bounds the transfers under way, and so the unexpected messages that any rank can get.
constexpr int window = 32;

// Bruck's algorithm pays where a message costs more than moving its bytes (log n) / 2 times.
constexpr int fewest_ranks_for_bruck = 16;
constexpr Bytes largest_block_for_bruck = 256;

/// Every block goes straight to its rank: n - 1 messages in n / window steps. Empty blocks of the v and w forms, which
/// are often most of them, are not sent.
Routine send_directly(Exchange& exchange, const Blocks& data, const Blocks& room) {
  const int peers = exchange.inter() ? exchange.remote_size() : exchange.size();
  const int first_peer = exchange.inter() ? exchange.remote(0) : 0;
  const int turns = std::max(exchange.size(), peers);
  const int rank = exchange.rank();
  const auto moves = [&](const Blocks& blocks, int peer) {
    return peer < peers && first_peer + peer != rank && (blocks.regular() || blocks[peer].size() > 0);
  };

  for (int first = 0; first < turns; first += window) {
    const int end = std::min(first + window, turns);
    for (int turn = first; turn < end; ++turn) {
      const int to = (rank + turn) % turns;
      if (moves(data, to)) exchange.send(first_peer + to, data[to]);
    }
    for (int turn = first; turn < end; ++turn) {
      const int from = (rank + turns - turn) % turns;
      if (moves(room, from)) exchange.receive(first_peer + from, room[from]);
    }
    if (first == 0 && !exchange.inter()) exchange.copy(data[rank], room[rank]);
    co_await exchange.step();
  }
}

/// n steps, in each of which the ranks pair off and swap one block, so that only one block is ever set aside.
Routine swap_in_place(Exchange& exchange, const Blocks& room) {
  for (int turn = 0; turn < exchange.size(); ++turn) {
    const int partner = exchange.ahead(turn, -exchange.rank());
    const Buffer block = room[partner];
    if (partner == exchange.rank() || block.size() == 0) continue;
    Scratch outgoing(block.size());
    datatype::pack(block, 0, outgoing.bytes());
    exchange.send(partner, as_buffer(outgoing.bytes()));
    exchange.receive(partner, block);
    co_await exchange.step();
  }
}

/// Bruck's algorithm: log n steps, each with half of the blocks. The block at place p has p ranks to travel, and makes
/// one hop for each bit of p.
Routine forward_by_bits(Exchange& exchange, const Blocks& data, const Blocks& room) {
  const int size = exchange.size();
  const int rank = exchange.rank();
  const Bytes block = room[0].size();
  Scratch places(size * block);
  Scratch outgoing(size / 2 * block);
  Scratch incoming(size / 2 * block);
  const auto at = [&](Scratch& scratch, int place) { return scratch.part(place * block, block); };

  for (int place = 0; place < size; ++place) exchange.copy(data[exchange.ahead(rank, place)], at(places, place));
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
  for (int place = 0; place < size; ++place) exchange.copy(at(places, place), room[exchange.ahead(rank, -place)]);
}

Routine swap_in_messages(Exchange& exchange, const OrInPlace<Blocks>& data, const Blocks& room) {
  if (room.regular() && !exchange.inter() && exchange.size() >= fewest_ranks_for_bruck &&
      room[0].size() <= largest_block_for_bruck) {
    return forward_by_bits(exchange, data ? *data : room, room);
  }
  return data ? send_directly(exchange, *data, room) : swap_in_place(exchange, room);
}

/// In each round a rank posts a piece of every block, and takes its own from every post.
Routine swap_on_board(Exchange& exchange, const OrInPlace<Blocks>& data, const Blocks& room) {
  const Board* board = exchange.board();
  if (!board) co_return co_await swap_in_messages(exchange, data, room);
  const int ranks = exchange.size();
  const int rank = exchange.rank();
  const Blocks& outgoing = data ? *data : room;
  if (data) exchange.copy(outgoing[rank], room[rank]);
  const Bytes size = std::min(outgoing[0].size(), room[0].size());
  const auto longest_piece = static_cast<Bytes>(std::bit_floor<std::uint64_t>(Board::capacity / ranks));
  for (Bytes done = 0; done == 0 || done < size; done += longest_piece) {
    const Bytes piece = std::min(size - done, longest_piece);
    const Span post = board->next_post(ranks * piece);
    for (int to = 0; to < ranks; ++to) {
      if (to != rank) datatype::pack(outgoing[to], done, post.subspan(to * piece, piece));
    }
    exchange.meet({.whole = size, .posted = piece});
    co_await exchange.step();
    if (!board->unanimous()) co_return;
    for (int from = 0; from < ranks; ++from) {
      if (from != rank)
        datatype::unpack(board->post_of(from, ranks * piece).subspan(rank * piece, piece), room[from], done);
    }
  }
}

}  // namespace

Routine alltoall(Exchange& exchange, const OrInPlace<Blocks>& data, const Blocks& room) {
  const bool on_board = room.regular() && exchange.book_board(room[0].size() * exchange.size());
  return on_board ? swap_on_board(exchange, data, room) : swap_in_messages(exchange, data, room);
}

}  // namespace starling::coll
