// The standard's collective operations, each written once for all three forms: see forms.hpp.
//
// Arguments are valid. One that is not significant at this rank is default-constructed, and MPI_IN_PLACE is an empty
// optional. On an inter-communicator a root is a remote rank, `root_here` or message::no_process.
#pragma once

#include <optional>
#include <vector>

#include "coll/blocks.hpp"
#include "coll/exchange.hpp"
#include "coll/routine.hpp"
#include "datatype/reduction.hpp"

namespace starling::coll {

/// MPI_ROOT.
inline constexpr int root_here = -4;

using datatype::Reduction;

template <typename T>
using OrInPlace = std::optional<T>;

Routine barrier(Exchange& exchange);
Routine broadcast(Exchange& exchange, const Buffer& buffer, int root);

Routine gather(Exchange& exchange, const OrInPlace<Buffer>& data, const Blocks& room, int root);
Routine gather_varying(Exchange& exchange, const OrInPlace<Buffer>& data, const Blocks& room, int root);
Routine scatter(Exchange& exchange, const Blocks& data, const OrInPlace<Buffer>& room, int root);
Routine scatter_varying(Exchange& exchange, const Blocks& data, const OrInPlace<Buffer>& room, int root);

/// These two serve the v and w forms too.
Routine allgather(Exchange& exchange, const OrInPlace<Buffer>& data, const Blocks& room);
Routine alltoall(Exchange& exchange, const OrInPlace<Blocks>& data, const Blocks& room);

/// Only a rank whose root is no_process, and which therefore takes no part, has no reduction.
Routine reduce(Exchange& exchange, const OrInPlace<Buffer>& data, const Buffer& room,
               const std::optional<Reduction>& reduction, int root);
Routine allreduce(Exchange& exchange, const OrInPlace<Buffer>& data, const Buffer& room, const Reduction& reduction);
Routine scan(Exchange& exchange, const OrInPlace<Buffer>& data, const Buffer& room, const Reduction& reduction);
Routine exclusive_scan(Exchange& exchange, const OrInPlace<Buffer>& data, const Buffer& room,
                       const Reduction& reduction);

/// `counts` has an entry for each rank of the local group. `data` holds their sum, and `room` this rank's count.
Routine reduce_scatter(Exchange& exchange, const OrInPlace<Buffer>& data, const Buffer& room,
                       const std::vector<Count>& counts, const Reduction& reduction);
/// The same, with every count equal to that of `room`.
Routine reduce_scatter_block(Exchange& exchange, const OrInPlace<Buffer>& data, const Buffer& room,
                             const Reduction& reduction);

/// Whether these arguments show that no rank of an intra-communicator has any data, so that none need wait.
template <auto Algorithm>
inline constexpr auto moves_nothing = [](const auto&...) { return false; };
template <>
inline constexpr auto moves_nothing<broadcast> = [](const Buffer& buffer, int /*root*/) { return buffer.size() == 0; };
template <>
inline constexpr auto moves_nothing<allreduce> =
    [](const auto& /*data*/, const Buffer& room, const auto& /*reduction*/) { return room.size() == 0; };
template <>
inline constexpr auto moves_nothing<alltoall> = [](const OrInPlace<Blocks>& data, const Blocks& room) {
  return room.regular() && room[0].size() == 0 && (!data || (*data)[0].size() == 0);
};

/// An allreduce of the library's own numbers, in place.
Routine keep_least(Exchange& exchange, std::span<std::uint64_t> values);

}  // namespace starling::coll
