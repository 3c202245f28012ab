#include <algorithm>
#include <vector>

#include "coll/local.hpp"

namespace starling::coll {
namespace {

/// Bytes in a mean block, from which a ring's extra steps cost less than packing and unpacking everything.
constexpr Bytes shortest_ring_block = 8 * 1024;

/// Up to this many ranks a ring takes no more steps than doubling does.
constexpr int always_ring = 3;

Bytes total_size(const Blocks& blocks, int ranks) {
  if (blocks.regular()) return blocks.run(0, ranks).size();
  Bytes total = 0;
  for (const Buffer& block : blocks.listed()) total += block.size();
  return total;
}

/// n - 1 steps, each with one block, straight between the users' buffers.
Routine circulate(Exchange& exchange, const OrInPlace<Buffer>& data, const Blocks& room) {
  const int rank = exchange.rank();
  if (data && exchange.size() == 1) exchange.copy(*data, room[rank]);
  for (int turn = 0; turn < exchange.size() - 1; ++turn) {
    const bool own_data = turn == 0 && data;
    exchange.send(exchange.ahead(rank, 1), own_data ? *data : room[exchange.ahead(rank, -turn)]);
    exchange.receive(exchange.ahead(rank, -1), room[exchange.ahead(rank, -turn - 1)]);
    if (own_data) exchange.copy(*data, room[rank]);
    co_await exchange.step();
  }
}

/// Bruck's algorithm: log n steps, in each of which a rank doubles the run of blocks that it holds from its own on.
Routine double_runs(Exchange& exchange, const OrInPlace<Buffer>& data, const Blocks& room) {
  const int size = exchange.size();
  const auto block_at = [&](int place) { return room[exchange.ahead(exchange.rank(), place)]; };
  std::vector<Bytes> offsets(size + 1);
  for (int place = 0; place < size; ++place) offsets[place + 1] = offsets[place] + block_at(place).size();
  Scratch all(offsets[size]);
  const auto run = [&](int first, int count) {
    return all.part(offsets[first], offsets[first + count] - offsets[first]);
  };

  exchange.copy(data ? *data : block_at(0), run(0, 1));
  for (int held = 1; held < size; held *= 2) {
    const int count = std::min(held, size - held);
    exchange.send(exchange.ahead(exchange.rank(), -held), run(0, count));
    exchange.receive(exchange.ahead(exchange.rank(), held), run(held, count));
    co_await exchange.step();
  }
  for (int place = data ? 0 : 1; place < size; ++place) exchange.copy(run(place, 1), block_at(place));
}

bool has_long_blocks(const Exchange& exchange, const Blocks& room) {
  return total_size(room, exchange.size()) / exchange.size() >= shortest_ring_block;
}

Routine gather_on_one_level(Exchange& exchange, const OrInPlace<Buffer>& data, const Blocks& room) {
  const bool ring = exchange.size() <= always_ring || has_long_blocks(exchange, room);
  return ring ? circulate(exchange, data, room) : double_runs(exchange, data, room);
}

/// A round for each piece of a block, which is written once for all to read.
Routine gather_on_board(Exchange& exchange, const OrInPlace<Buffer>& data, const Blocks& room) {
  const Board* board = exchange.board();
  if (!board) co_return co_await gather_on_one_level(exchange, data, room);
  const Buffer mine = room[exchange.rank()];
  if (data) exchange.copy(*data, mine);
  for (Bytes done = 0, size = mine.size(); done == 0 || done < size; done += Board::capacity) {
    const Bytes piece = std::min(size - done, Board::capacity);
    datatype::pack(mine, done, board->next_post(piece));
    exchange.meet({.whole = size, .posted = piece});
    co_await exchange.step();
    if (!board->unanimous()) co_return;
    for (int rank = 0; rank < exchange.size(); ++rank) {
      if (rank != exchange.rank()) datatype::unpack(board->post_of(rank, piece), room[rank], done);
    }
  }
}

/// Each host's leader collects its ranks' blocks, the leaders share them, and each passes everything round its host.
/// Only leaders use the network, which for short blocks matters more than the extra copies.
Routine gather_by_hosts(Exchange& exchange, const OrInPlace<Buffer>& data, const Blocks& room) {
  const Hierarchy& hosts = *exchange.hierarchy();
  std::vector<Bytes> ends(hosts.host_count());
  std::vector<Bytes> offsets(exchange.size());  // Within the host's run of blocks.
  for (int rank = 0; rank < exchange.size(); ++rank) {
    Bytes& end = ends[hosts.host_of(rank)];
    offsets[rank] = std::exchange(end, end + room[rank].size());
  }
  Scratch all(total_size(room, exchange.size()));
  std::vector<Buffer> runs;
  runs.reserve(ends.size());
  for (Bytes start = 0; const Bytes size : ends) runs.push_back(all.part(std::exchange(start, start + size), size));
  const auto place_of = [&](int rank) { return runs[hosts.host_of(rank)].slice(offsets[rank], room[rank].size()); };

  const Buffer mine = data ? *data : room[exchange.rank()];
  const std::span<const int> neighbours = hosts.host().ranks;
  if (hosts.leads(0)) {
    for (const int rank : neighbours.subspan(1)) exchange.receive(rank, place_of(rank));
    exchange.copy(mine, place_of(exchange.rank()));
    co_await exchange.step();
    const Blocks by_host(runs);
    const OrInPlace<Buffer> in_place;
    co_await exchange.among_leaders(0, [&] { return gather_on_one_level(exchange, in_place, by_host); });
  } else {
    exchange.send(neighbours[0], mine);
    co_await exchange.step();
  }
  const Buffer everything = as_buffer(all.bytes());
  co_await exchange.on_host([&] { return local_broadcast(exchange, everything, 0); });
  for (int rank = 0; rank < exchange.size(); ++rank) exchange.copy(place_of(rank), room[rank]);
}

/// Each group's first rank gathers the other group's blocks, and broadcasts them.
Routine inter_allgather(Exchange& exchange, const Buffer& data, const Blocks& room) {
  Scratch all(total_size(room, exchange.remote_size()));
  const auto for_each_block = [&](auto visit) {
    Bytes offset = 0;
    for (int rank = 0; rank < exchange.remote_size(); offset += room[rank++].size()) {
      visit(rank, all.part(offset, room[rank].size()));
    }
  };

  exchange.send(exchange.remote(0), data);
  if (exchange.rank() == 0) {
    for_each_block([&](int rank, const Buffer& block) { exchange.receive(exchange.remote(rank), block); });
  }
  co_await exchange.step();
  const Buffer everything = as_buffer(all.bytes());
  co_await local_broadcast(exchange, everything, 0);
  for_each_block([&](int rank, const Buffer& block) { exchange.copy(block, room[rank]); });
}

}  // namespace

Routine allgather(Exchange& exchange, const OrInPlace<Buffer>& data, const Blocks& room) {
  if (exchange.inter() && data) return inter_allgather(exchange, *data, room);
  if (room.regular() && exchange.book_board(room[0].size())) return gather_on_board(exchange, data, room);
  // Where each host's ranks are consecutive, a ring already takes each block into each host only once.
  const Hierarchy* hosts = exchange.hierarchy();
  const bool by_hosts = hosts && !(hosts->keeps_order() && has_long_blocks(exchange, room));
  return by_hosts ? gather_by_hosts(exchange, data, room) : gather_on_one_level(exchange, data, room);
}

}  // namespace starling::coll
