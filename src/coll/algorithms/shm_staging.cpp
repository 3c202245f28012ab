// The segment's collectives that only move data, for buffers on a GPU. They run on copies on the host, since one copy
// of a whole buffer costs the driver about as much as one of a single post. Only what has arrived is copied back.
#include <algorithm>

#include "coll/algorithms/in_segment.hpp"
#include "coll/algorithms/packed.hpp"

namespace starling::coll {
namespace {

Blocks blocks_like(const Blocks& blocks, const Buffer& packed) { return Blocks(packed.part(0, blocks[0].size())); }

/// The receive blocks, if all are about to be filled. Otherwise they must keep their contents.
Blocks receive_blocks(Packed& output, const Blocks& blocks, std::optional<Bytes> sent) {
  return blocks_like(blocks, sent == blocks[0].size() ? output.bytes() : output.load());
}

OrInPlace<Buffer> unless_in_place(const OrInPlace<Buffer>& own, const Buffer& packed) {
  return own ? OrInPlace<Buffer>(packed) : std::nullopt;
}

std::optional<Bytes> size_of(const OrInPlace<Buffer>& own) { return own ? std::optional(own->size()) : std::nullopt; }

/// In a broadcast or a scatter, the root says how much there is.
void store_what_root_sent(Exchange& exchange, Packed& output) {
  output.store(output.bytes().part(0, std::min<Bytes>(exchange.segment()->call().size, output.bytes().size())));
}

}  // namespace

Coroutine broadcast_staged(Exchange& exchange, const Buffer& buffer, int root) {
  Packed packed(exchange, buffer, nullptr);
  const Buffer bytes = exchange.rank() == root ? packed.load() : packed.bytes();
  co_await broadcast_shm(exchange, bytes, root);
  if (exchange.rank() != root) store_what_root_sent(exchange, packed);
}

Coroutine gather_staged(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer,
                        std::optional<int> root) {
  Packed input(exchange, send_buffer.value_or(Buffer()), nullptr);
  Packed output(exchange, receive_buffer.run(0, exchange.size()), nullptr);
  const OrInPlace<Buffer> mine = unless_in_place(send_buffer, input.load());
  const Blocks all = receive_blocks(output, receive_buffer, size_of(send_buffer));
  Coroutine algorithm = root ? gather_shm(exchange, mine, all, *root) : allgather_shm(exchange, mine, all);
  co_await algorithm;
  output.store();
}

Coroutine scatter_staged(Exchange& exchange, const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer,
                         int root) {
  Packed input(exchange, send_buffer.run(0, exchange.size()), nullptr);
  Packed output(exchange, receive_buffer.value_or(Buffer()), nullptr);
  const Blocks all = blocks_like(send_buffer, input.load());
  const OrInPlace<Buffer> mine = unless_in_place(receive_buffer, output.bytes());
  co_await scatter_shm(exchange, all, mine, root);
  store_what_root_sent(exchange, output);
}

Coroutine alltoall_staged(Exchange& exchange, const OrInPlace<Blocks>& send_buffer, const Blocks& receive_buffer) {
  Packed input(exchange, send_buffer ? send_buffer->run(0, exchange.size()) : Buffer(), nullptr);
  Packed output(exchange, receive_buffer.run(0, exchange.size()), nullptr);
  OrInPlace<Blocks> outgoing;
  if (send_buffer) outgoing = blocks_like(*send_buffer, input.load());
  const Blocks incoming =
      receive_blocks(output, receive_buffer, send_buffer ? std::optional((*send_buffer)[0].size()) : std::nullopt);
  co_await alltoall_shm(exchange, outgoing, incoming);
  output.store();
}

}  // namespace starling::coll
