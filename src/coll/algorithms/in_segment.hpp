// The collectives that run in the shared-memory segment (coll/shm/segment.hpp), for the others to choose. Each needs
// `exchange.segment()`. They serve a communicator on one host, and the stages within each host of one that spans hosts.
//
// Their costs are counted in hops, each of which is a flag that one rank sets and another reads. The tree has h levels,
// which is about log4 n. A barrier takes 2 h - 1 hops, or on an oversubscribed host log n steps of the combining tree.
#pragma once

#include <span>

#include "coll/algorithms/collectives.hpp"

namespace starling::coll {

// shm_short_reductions.cpp

Coroutine barrier_shm(Exchange& exchange);

/// The first half of a barrier: only rank 0 waits for all the others.
Coroutine fan_in_shm(Exchange& exchange);

/// A barrier within an algorithm, which checks that the ranks' calls match. Afterwards any rank may read what each has
/// written to its post of the fan-in, whose place it must have taken beforehand.
Coroutine end_epoch(Exchange& exchange);

/// A barrier for an algorithm that finds no one-way round left. It does not compare the ranks' sizes.
Coroutine renew_one_way_rounds(Exchange& exchange);

/// Whether every domain's partial results fit in a post, as the next two need.
inline bool is_short_reduction(Segment& segment, Bytes size) {
  return size <= Segment::post_capacity && size * segment.tree().most_partial_results() <= Segment::post_capacity;
}
Coroutine short_reduce_shm(Exchange& exchange, Span mine, Span result, const Reduction& reduction, int root);
Coroutine short_allreduce_shm(Exchange& exchange, Span mine, Span result, const Reduction& reduction);

// shm_reductions.cpp

/// Whether there is a segment, and the operation's elements are small enough to leave room for slicing in it.
inline bool reduces_in_segment(const Exchange& exchange, const Reduction& reduction) {
  return exchange.segment() && reduction.unit() <= Segment::one_way_capacity &&
         reduction.unit() * exchange.segment()->tree().slice_bound().rounding <= Segment::one_way_capacity / 4;
}

// These take packed data. `result` may be `mine`, and in a reduce is significant only at the root.
Coroutine reduce_shm(Exchange& exchange, Span mine, Span result, const Reduction& reduction, int root);
Coroutine allreduce_shm(Exchange& exchange, Span mine, Span result, const Reduction& reduction);
/// `offsets` gives the start of each rank's block in the packed data, and then the end of the last block.
Coroutine reduce_scatter_shm(Exchange& exchange, Span mine, Span result, std::span<const Bytes> offsets,
                             const Reduction& reduction);

// shm_movement.cpp. The blocks are regular, and all buffers are on the host.

Coroutine broadcast_shm(Exchange& exchange, const Buffer& buffer, int root);
Coroutine gather_shm(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer, int root);
Coroutine scatter_shm(Exchange& exchange, const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer, int root);
Coroutine allgather_shm(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer);
Coroutine alltoall_shm(Exchange& exchange, const OrInPlace<Blocks>& send_buffer, const Blocks& receive_buffer);

// shm_staging.cpp has the same for buffers on a GPU.

Coroutine broadcast_staged(Exchange& exchange, const Buffer& buffer, int root);
/// With no root, this is an allgather.
Coroutine gather_staged(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer,
                        std::optional<int> root);
Coroutine scatter_staged(Exchange& exchange, const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer,
                         int root);
Coroutine alltoall_staged(Exchange& exchange, const OrInPlace<Blocks>& send_buffer, const Blocks& receive_buffer);

}  // namespace starling::coll
