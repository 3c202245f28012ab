#include <algorithm>
#include <vector>

#include "coll/algorithms/in_segment.hpp"
#include "coll/algorithms/local.hpp"

namespace starling::coll {
namespace {

/// From this mean block size in bytes, a ring's extra steps cost less than packing and unpacking everything.
constexpr Bytes shortest_ring_block = 8 * 1024;

/// Up to this many ranks, a ring takes no more steps than Bruck's algorithm.
constexpr int always_ring = 3;

Bytes total_size(const Blocks& blocks, int ranks) {
  if (blocks.regular()) return blocks.run(0, ranks).size();
  Bytes total = 0;
  for (const Buffer& block : blocks.listed()) total += block.size();
  return total;
}

/// Ring: n - 1 steps, each of which moves one block straight between the users' buffers.
Coroutine allgather_ring(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer) {
  const int rank = exchange.rank();
  if (send_buffer && exchange.size() == 1) exchange.copy(*send_buffer, receive_buffer[rank]);
  for (int step = 0; step < exchange.size() - 1; ++step) {
    const bool own_data = step == 0 && send_buffer;
    exchange.receive(exchange.ahead(rank, -1), receive_buffer[exchange.ahead(rank, -step - 1)]);
    exchange.send(exchange.ahead(rank, 1), own_data ? *send_buffer : receive_buffer[exchange.ahead(rank, -step)]);
    if (own_data) exchange.copy(*send_buffer, receive_buffer[rank]);
    co_await exchange.step();
  }
}

/// Bruck's algorithm: log n steps. A rank holds a run of blocks that starts with its own, and each step doubles the
/// run.
Coroutine allgather_bruck(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer) {
  const int size = exchange.size();
  const auto block_at = [&](int place) { return receive_buffer[exchange.ahead(exchange.rank(), place)]; };
  std::vector<Bytes> offsets(size + 1);
  for (int place = 0; place < size; ++place) offsets[place + 1] = offsets[place] + block_at(place).size();
  ScratchBuffer all(offsets[size]);
  const auto run = [&](int first, int count) {
    return all.part(offsets[first], offsets[first + count] - offsets[first]);
  };

  exchange.copy(send_buffer ? *send_buffer : block_at(0), run(0, 1));
  for (int held = 1; held < size; held *= 2) {
    const int count = std::min(held, size - held);
    exchange.send(exchange.ahead(exchange.rank(), -held), run(0, count));
    exchange.receive(exchange.ahead(exchange.rank(), held), run(held, count));
    co_await exchange.step();
  }
  for (int place = send_buffer ? 0 : 1; place < size; ++place) exchange.copy(run(place, 1), block_at(place));
}

bool has_long_blocks(const Exchange& exchange, const Blocks& receive_buffer) {
  return total_size(receive_buffer, exchange.size()) / exchange.size() >= shortest_ring_block;
}

Coroutine allgather_flat(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer) {
  const bool ring = exchange.size() <= always_ring || has_long_blocks(exchange, receive_buffer);
  return ring ? allgather_ring(exchange, send_buffer, receive_buffer)
              : allgather_bruck(exchange, send_buffer, receive_buffer);
}

/// Each host's leader collects its ranks' blocks, the leaders exchange them, and each broadcasts everything on its
/// host. Only leaders use the network, which for short blocks matters more than the extra copies.
Coroutine allgather_hierarchical(Exchange& exchange, const OrInPlace<Buffer>& send_buffer,
                                 const Blocks& receive_buffer) {
  const Hierarchy& hosts = *exchange.hierarchy();
  std::vector<Bytes> ends(hosts.host_count());
  std::vector<Bytes> offsets(exchange.size());  // These count from the start of the host's run of blocks.
  for (int rank = 0; rank < exchange.size(); ++rank) {
    Bytes& end = ends[hosts.host_of(rank)];
    offsets[rank] = std::exchange(end, end + receive_buffer[rank].size());
  }
  ScratchBuffer all(total_size(receive_buffer, exchange.size()));
  std::vector<Buffer> runs;
  runs.reserve(ends.size());
  for (Bytes start = 0; const Bytes size : ends) runs.push_back(all.part(std::exchange(start, start + size), size));
  const auto place_of = [&](int rank) {
    return runs[hosts.host_of(rank)].slice(offsets[rank], receive_buffer[rank].size());
  };

  const OrInPlace<Buffer> mine = send_buffer ? *send_buffer : receive_buffer[exchange.rank()];
  std::vector<Buffer> places;
  for (const int rank : hosts.host().ranks) places.push_back(place_of(rank));
  const Blocks ours = receive_buffer.regular() ? Blocks(places.front()) : Blocks(std::move(places));
  co_await exchange.on_host([&] { return (ours.regular() ? gather : gather_varying)(exchange, mine, ours, 0); });
  if (hosts.is_leader(0)) {
    const Blocks by_host(runs);
    const OrInPlace<Buffer> in_place;
    co_await exchange.among_leaders(0, [&] { return allgather_flat(exchange, in_place, by_host); });
  }
  const Buffer everything = all.all();
  co_await exchange.on_host([&] { return local_broadcast(exchange, everything, 0); });
  for (int rank = 0; rank < exchange.size(); ++rank) exchange.copy(place_of(rank), receive_buffer[rank]);
}

/// Each group's first rank gathers the other group's blocks, and broadcasts them.
Coroutine allgather_inter(Exchange& exchange, const Buffer& send_buffer, const Blocks& receive_buffer) {
  ScratchBuffer all(total_size(receive_buffer, exchange.remote_size()));
  const auto for_each_block = [&](auto visit) {
    Bytes offset = 0;
    for (int rank = 0; rank < exchange.remote_size(); offset += receive_buffer[rank++].size()) {
      visit(rank, all.part(offset, receive_buffer[rank].size()));
    }
  };

  exchange.send(exchange.remote(0), send_buffer);
  if (exchange.rank() == 0) {
    for_each_block([&](int rank, const Buffer& block) { exchange.receive(exchange.remote(rank), block); });
  }
  co_await exchange.step();
  const Buffer everything = all.all();
  co_await local_broadcast(exchange, everything, 0);
  for_each_block([&](int rank, const Buffer& block) { exchange.copy(block, receive_buffer[rank]); });
}

}  // namespace

Coroutine allgather(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer) {
  if (exchange.inter() && send_buffer) return allgather_inter(exchange, *send_buffer, receive_buffer);
  if (exchange.segment()) {
    return on_device(send_buffer) || on_device(receive_buffer)
               ? gather_staged(exchange, send_buffer, receive_buffer, std::nullopt)
               : allgather_shm(exchange, send_buffer, receive_buffer);
  }
  // Where each host's ranks are consecutive, a ring already takes each block into each host only once.
  const Hierarchy* hosts = exchange.hierarchy();
  const bool by_hosts = hosts && !(hosts->keeps_order() && has_long_blocks(exchange, receive_buffer));
  return by_hosts ? allgather_hierarchical(exchange, send_buffer, receive_buffer)
                  : allgather_flat(exchange, send_buffer, receive_buffer);
}

}  // namespace starling::coll
