// The collectives that only move data, in the segment. A rank packs straight into its post and unpacks straight from
// another's, so any datatype costs two copies. Short blocks travel along the DomainTree, packed together in its order.
// Longer ones go straight from their sender's post to their receiver, since no rank in between has any use for them.
#include <algorithm>
#include <bit>

#include "coll/algorithms/in_segment.hpp"

namespace starling::coll {
namespace {

using Links = DomainTree::Links;

/// Whether a block for each rank fits in one post.
bool all_fit_in_post(const Exchange& exchange, Bytes block) {
  return block <= Segment::post_capacity && block * exchange.size() <= Segment::post_capacity;
}

bool gathers_along_tree(const Exchange& exchange, Bytes block) {
  return exchange.segment()->tree().levels().size() > 1 && all_fit_in_post(exchange, block);
}

/// The size of the piece that starts at `done`, where the fan-in's post has a piece for every other rank. A long piece
/// is a power of two, so that it touches no more pages than it must (crowd/alltoall-4KiB).
Bytes piece_for_each_rank(const Exchange& exchange, Bytes block, Bytes done) {
  const Bytes left = block - done;
  if (left <= Segment::fan_in_capacity && left * exchange.size() <= Segment::fan_in_capacity) return left;
  return static_cast<Bytes>(std::bit_floor<std::uint64_t>(Segment::fan_in_capacity / exchange.size()));
}

/// Where the piece for rank `to` lies in such a post of rank `from`.
Bytes offset_of_piece(const Exchange& exchange, int from, int to, Bytes piece) {
  return (exchange.ahead(to, -from) - 1) * piece;
}

void count_to_all(Exchange& exchange, Bytes size) {
  exchange.count_traffic([&](auto count) {
    for (int distance = 1; distance < exchange.size(); ++distance)
      count(exchange.ahead(exchange.rank(), distance), size);
  });
}

/// h hops, in one round. A leader posts the blocks of its whole domain.
Coroutine gather_along_tree(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer,
                            int root, Bytes block) {
  Segment& segment = *exchange.segment();
  if (!segment.has_one_way_round()) co_await renew_one_way_rounds(exchange);
  const int round = segment.begin_one_way_round();
  DomainTree& tree = segment.tree();
  const Links& links = tree.links(root);
  const auto own_post = [&](Domain part) {
    return segment.posts(round, links.led.size() * block)
        .own((part.begin - links.led.begin) * block, part.size() * block);
  };

  if (send_buffer && links.at_root()) exchange.copy(*send_buffer, receive_buffer[root]);
  if (send_buffer && !links.at_root())
    datatype::pack(*send_buffer, 0, own_post({tree.position(), tree.position() + 1}));
  const Bytes kept = links.at_root() ? exchange.fit(root, block, receive_buffer[0]) : 0;
  for (const Links::Neighbour& child : links.children) {
    co_await exchange.post_of(child.rank, round);
    if (!segment.calls_match()) continue;
    const auto blocks = segment.posts(round, child.led.size() * block).of(child.rank, 0, child.led.size() * block);
    if (!links.at_root()) std::ranges::copy(blocks, own_post(child.led).begin());
    for (int index = 0; links.at_root() && index < child.led.size(); ++index) {
      datatype::unpack(blocks.subspan(index * block, kept), receive_buffer[tree.rank_at(child.led.begin + index)], 0);
    }
  }
  if (links.at_root()) co_return;
  exchange.post(round);
  exchange.count_traffic([&](auto count) { count(links.parent.rank, links.led.size() * block); });
}

/// One hop and one round for each piece of a block. Only the root waits.
Coroutine gather_direct(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer,
                        int root, Bytes block) {
  Segment& segment = *exchange.segment();
  const bool at_root = exchange.rank() == root;
  if (at_root && send_buffer) exchange.copy(*send_buffer, receive_buffer[root]);
  if (!at_root) exchange.count_traffic([&](auto count) { count(root, block); });
  const Bytes kept = at_root ? exchange.fit(root, block, receive_buffer[0]) : 0;
  for (Bytes done = 0; done == 0 || done < block; done += Segment::post_capacity) {
    if (!segment.has_one_way_round()) co_await renew_one_way_rounds(exchange);
    const int round = segment.begin_one_way_round();
    const Bytes piece = std::min(block - done, Segment::post_capacity);
    const Segment::Posts posts = segment.posts(round, piece);
    if (!at_root && send_buffer) {
      datatype::pack(*send_buffer, done, posts.own(0, piece));
      exchange.post(round);
    }
    for (int distance = 1; at_root && distance < exchange.size(); ++distance) {
      const int from = exchange.ahead(root, distance);
      co_await exchange.post_of(from, round);
      if (!segment.calls_match()) continue;
      datatype::unpack(posts.of(from, 0, std::clamp<Bytes>(kept - done, 0, piece)), receive_buffer[from], done);
    }
  }
}

/// For each piece of a block, the root posts a piece for every rank, and there is a barrier. The ranks unpack one piece
/// while the root packs the next.
Coroutine scatter_direct(Exchange& exchange, const Blocks& send_buffer, const Buffer receive_buffer, int root) {
  Segment& segment = *exchange.segment();
  const Bytes block = segment.call().size;
  const bool at_root = exchange.rank() == root;
  if (at_root) count_to_all(exchange, block);
  const Bytes kept = at_root ? 0 : exchange.fit(root, block, receive_buffer);
  for (Bytes done = 0, piece = 0; done < block; done += piece) {
    piece = piece_for_each_rank(exchange, block, done);
    const Segment::Posts posts = segment.posts(Segment::fan_in, Segment::fan_in_capacity);
    for (int to = 0; at_root && to < exchange.size(); ++to) {
      if (to != root)
        datatype::pack(send_buffer[to], done, posts.own(offset_of_piece(exchange, root, to, piece), piece));
    }
    co_await end_epoch(exchange);
    if (at_root) continue;
    const Bytes offset = offset_of_piece(exchange, root, exchange.rank(), piece);
    datatype::unpack(posts.of(root, offset, std::clamp<Bytes>(kept - done, 0, piece)), receive_buffer, done);
  }
}

/// 2 h hops, and a rank reads a few posts where it would otherwise read n.
Coroutine allgather_along_tree(Exchange& exchange, const Buffer mine, const OrInPlace<Buffer>& send_buffer,
                               const Blocks& receive_buffer) {
  if (send_buffer) exchange.copy(*send_buffer, mine);
  const int root = exchange.segment()->tree().rank_at(0);
  const OrInPlace<Buffer> block = exchange.rank() == root ? std::nullopt : OrInPlace<Buffer>(mine);
  co_await gather_shm(exchange, block, receive_buffer, root);
  const Buffer all = receive_buffer.run(0, exchange.size());
  co_await broadcast_shm(exchange, all, root);
}

/// For each piece of a block, a barrier. A rank posts each piece once, and all the others read it. The ranks of an L3
/// cache read the posts in the same order, their own first, so that the cache need fetch each post only once.
Coroutine allgather_direct(Exchange& exchange, const Buffer mine, const OrInPlace<Buffer>& send_buffer,
                           const Blocks& receive_buffer) {
  Segment& segment = *exchange.segment();
  const DomainTree& tree = segment.tree();
  const Bytes block = mine.size();
  if (send_buffer) exchange.copy(*send_buffer, mine);
  segment.begin_algorithm(block);
  count_to_all(exchange, block);
  for (Bytes done = 0; done == 0 || done < block; done += Segment::fan_in_capacity) {
    const Bytes piece = std::min(block - done, Segment::fan_in_capacity);
    const Segment::Posts posts = segment.posts(Segment::fan_in, piece);
    datatype::pack(mine, done, posts.own(0, piece));
    co_await end_epoch(exchange);
    if (!segment.calls_match()) co_return;
    for (int distance = 0; distance < exchange.size(); ++distance) {
      const int from = tree.rank_at(exchange.ahead(tree.levels().front().whole.begin, distance));
      if (from != exchange.rank()) datatype::unpack(posts.of(from, 0, piece), receive_buffer[from], done);
    }
  }
}

}  // namespace

/// h hops and one round for each piece, and the pieces form a pipeline. A leader copies a piece from its parent's post
/// to its own, so each byte enters each domain once. The root waits only if it runs out of one-way rounds.
Coroutine broadcast_shm(Exchange& exchange, const Buffer& buffer, int root) {
  Segment& segment = *exchange.segment();
  const Links& links = segment.tree().links(root);
  segment.begin_algorithm(buffer.size());
  Bytes done = 0;
  do {
    if (!segment.has_one_way_round()) co_await renew_one_way_rounds(exchange);
    const int round = segment.begin_one_way_round();
    if (!links.at_root()) co_await exchange.post_of<Exchange::SlotCheck::take_size>(links.parent.rank, round);
    const Bytes size = segment.call().size;
    const Bytes piece = std::clamp<Bytes>(size - done, 0, Segment::post_capacity);
    const Segment::Posts posts = segment.posts(round, piece);
    if (links.at_root()) {
      datatype::pack(buffer, done, posts.own(0, piece));
      exchange.post(round);
    } else {
      const std::span<const std::byte> data = posts.of(links.parent.rank, 0, piece);
      if (!links.children.empty()) {
        datatype::copy_bytes(data, posts.own(0, piece).data());
        exchange.post(round);
      }
      datatype::unpack(data.first(std::clamp<Bytes>(exchange.fit(root, size, buffer) - done, 0, piece)), buffer, done);
    }
    done += piece;
  } while (done < segment.call().size);
  exchange.count_traffic([&](auto count) {
    for (const Links::Neighbour& child : links.children) count(child.rank, done);
  });
}

Coroutine gather_shm(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer, int root) {
  const Bytes block = send_buffer ? send_buffer->size() : receive_buffer[0].size();
  exchange.segment()->begin_algorithm(block);
  return gathers_along_tree(exchange, block) ? gather_along_tree(exchange, send_buffer, receive_buffer, root, block)
                                             : gather_direct(exchange, send_buffer, receive_buffer, root, block);
}

/// h hops in one round, in which a leader posts the blocks of its whole domain. If they are too long for that, the
/// round carries only their size, and `scatter_direct` follows.
Coroutine scatter_shm(Exchange& exchange, const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer,
                      int root) {
  Segment& segment = *exchange.segment();
  DomainTree& tree = segment.tree();
  const Links& links = tree.links(root);
  segment.begin_algorithm(send_buffer[0].size());
  if (!segment.has_one_way_round()) co_await renew_one_way_rounds(exchange);
  const int round = segment.begin_one_way_round();
  if (!links.at_root()) co_await exchange.post_of<Exchange::SlotCheck::take_size>(links.parent.rank, round);
  const bool is_short = all_fit_in_post(exchange, segment.call().size);
  const Bytes block = is_short ? segment.call().size : 0;
  const auto from_parent = [&](Domain part) {
    const Domain all = links.parent.led;
    return segment.posts(round, all.size() * block)
        .of(links.parent.rank, (part.begin - all.begin) * block, part.size() * block);
  };

  if (!links.children.empty()) {
    const Span post = segment.posts(round, links.led.size() * block).own(0, links.led.size() * block);
    if (!links.at_root()) std::ranges::copy(from_parent(links.led), post.begin());
    for (int position = 0; links.at_root() && position < exchange.size(); ++position) {
      const int to = tree.rank_at(position);
      if (to != root) datatype::pack(send_buffer[to], 0, post.subspan(position * block, block));
    }
    exchange.post(round);
    exchange.count_traffic([&](auto count) {
      for (const Links::Neighbour& child : links.children) count(child.rank, child.led.size() * block);
    });
  }
  if (!is_short) co_await scatter_direct(exchange, send_buffer, receive_buffer.value_or(Buffer()), root);
  if (receive_buffer && links.at_root()) exchange.copy(send_buffer[root], *receive_buffer);
  if (receive_buffer && !links.at_root() && is_short) {
    const Bytes kept = exchange.fit(root, block, *receive_buffer);
    datatype::unpack(from_parent({tree.position(), tree.position() + 1}).first(kept), *receive_buffer, 0);
  }
}

Coroutine allgather_shm(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer) {
  const Buffer mine = receive_buffer[exchange.rank()];
  return gathers_along_tree(exchange, mine.size()) ? allgather_along_tree(exchange, mine, send_buffer, receive_buffer)
                                                   : allgather_direct(exchange, mine, send_buffer, receive_buffer);
}

/// For each piece of a block, a barrier. A rank posts a piece for every other rank, and reads its own from each of
/// them.
Coroutine alltoall_shm(Exchange& exchange, const OrInPlace<Blocks>& send_buffer, const Blocks& receive_buffer) {
  Segment& segment = *exchange.segment();
  const int rank = exchange.rank();
  const Blocks& outgoing = send_buffer ? *send_buffer : receive_buffer;
  if (send_buffer) exchange.copy(outgoing[rank], receive_buffer[rank]);
  const Bytes block = std::min(outgoing[0].size(), receive_buffer[0].size());
  segment.begin_algorithm(block);
  count_to_all(exchange, block);
  Bytes done = 0;
  do {
    const Bytes piece = piece_for_each_rank(exchange, block, done);
    const Segment::Posts posts = segment.posts(Segment::fan_in, (exchange.size() - 1) * piece);
    for (int distance = 1; distance < exchange.size(); ++distance) {
      const int to = exchange.ahead(rank, distance);
      datatype::pack(outgoing[to], done, posts.own(offset_of_piece(exchange, rank, to, piece), piece));
    }
    co_await end_epoch(exchange);
    if (!segment.calls_match()) co_return;
    for (int distance = 1; distance < exchange.size(); ++distance) {
      const int from = exchange.ahead(rank, -distance);
      datatype::unpack(posts.of(from, offset_of_piece(exchange, from, rank, piece), piece), receive_buffer[from], done);
    }
    done += piece;
  } while (done < block);
}

}  // namespace starling::coll
