// The standard's collective operations. Each is written once, and coll/sequence/forms.hpp runs it in all three forms.
//
// The caller has validated the arguments. An argument that is not significant at this rank is default-constructed, and
// MPI_IN_PLACE is an empty optional. On an inter-communicator a root is a remote rank, `root_here` or
// pt2pt::no_process.
#pragma once

#include <optional>
#include <vector>

#include "coll/algorithms/blocks.hpp"
#include "coll/algorithms/coroutine.hpp"
#include "coll/algorithms/exchange.hpp"
#include "datatype/reduction.hpp"

namespace starling::coll {

/// MPI_ROOT.
inline constexpr int root_here = -4;

using datatype::Reduction;

template <typename T>
using OrInPlace = std::optional<T>;

/// Whether an argument is data on a GPU. Listed blocks, which never use the segment, are not looked at.
inline bool on_device(const auto& /*argument*/) { return false; }
inline bool on_device(const Buffer& buffer) { return buffer.on_device(); }
inline bool on_device(const Blocks& blocks) { return blocks.on_device(); }
template <typename T>
bool on_device(const OrInPlace<T>& argument) {
  return argument && on_device(*argument);
}

/// For MPI_Barrier and MPI_Win_fence this may use the shared-memory segment, and can then overtake earlier frames.
Coroutine barrier(Exchange& exchange);

/// A barrier on an intra-communicator that never uses the shared-memory segment. Between two ranks it is one message in
/// each direction. Frames from one process to another stay in order, so each of the two then leaves the barrier only
/// after it has handled every frame that the other sent it before entering. With more ranks there is no such guarantee.
Coroutine message_barrier(Exchange& exchange);

Coroutine broadcast(Exchange& exchange, const Buffer& buffer, int root);

Coroutine gather(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer, int root);
Coroutine gather_varying(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer,
                         int root);
Coroutine scatter(Exchange& exchange, const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer, int root);
Coroutine scatter_varying(Exchange& exchange, const Blocks& send_buffer, const OrInPlace<Buffer>& receive_buffer,
                          int root);

/// These two serve the v and w forms too.
Coroutine allgather(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Blocks& receive_buffer);
Coroutine alltoall(Exchange& exchange, const OrInPlace<Blocks>& send_buffer, const Blocks& receive_buffer);

/// Only a rank whose root is no_process, and which therefore takes no part, has no reduction.
Coroutine reduce(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                 const std::optional<Reduction>& reduction, int root);
Coroutine allreduce(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                    const Reduction& reduction);
Coroutine scan(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
               const Reduction& reduction);
Coroutine exclusive_scan(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                         const Reduction& reduction);

/// `counts` has an entry for each rank of the local group. `send_buffer` holds their sum, and `receive_buffer` this
/// rank's count.
Coroutine reduce_scatter(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                         const std::vector<Count>& counts, const Reduction& reduction);
/// Like `reduce_scatter`, with every count equal to that of `receive_buffer`.
Coroutine reduce_scatter_block(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                               const Reduction& reduction);

/// Whether these arguments show that no rank of an intra-communicator has any data, so that none need wait.
template <auto Algorithm>
inline constexpr auto moves_nothing = [](const auto&...) { return false; };
template <>
inline constexpr auto moves_nothing<broadcast> = [](const Buffer& buffer, int /*root*/) { return buffer.size() == 0; };
template <>
inline constexpr auto moves_nothing<allreduce> = [](const auto& /*send_buffer*/, const Buffer& receive_buffer,
                                                    const auto& /*reduction*/) { return receive_buffer.size() == 0; };
template <>
inline constexpr auto moves_nothing<alltoall> = [](const OrInPlace<Blocks>& send_buffer, const Blocks& receive_buffer) {
  return receive_buffer.regular() && receive_buffer[0].size() == 0 && (!send_buffer || (*send_buffer)[0].size() == 0);
};

/// An in-place allreduce with MPI_MIN, for the library's own use.
Coroutine allreduce_min(Exchange& exchange, std::span<std::uint64_t> values);

}  // namespace starling::coll
