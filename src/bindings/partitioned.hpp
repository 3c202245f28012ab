// The arguments of partitioned communication.
#pragma once

#include "bindings/buffers.hpp"
#include "bindings/raise.hpp"
#include "pt2pt/partitioned.hpp"

namespace starling::bindings {

/// `count` elements in each partition.
pt2pt::Partitions to_partitions(Argument<const void*> address, Argument<int> partitions, Argument<Count> count,
                                Argument<MPI_Datatype> type);

inline pt2pt::Partitions located(const pt2pt::Partitions& partitions, const Communicator& communicator) {
  return {located(partitions.whole, communicator), partitions.count};
}

/// Throws if the source is MPI_ANY_SOURCE.
int without_wildcard(int source, const char* parameter);

pt2pt::PartitionedSend& to_partitioned_send(Argument<MPI_Request> handle);

/// `partitions` is one partition, the first and last of a range, or a list.
void mark_ready(pt2pt::PartitionedSend& request, auto... partitions) {
  on_behalf_of(request.owner(), [&] { request.ready(partitions...); });
}

/// True for MPI_REQUEST_NULL.
bool has_arrived(Argument<MPI_Request> handle, int partition);

}  // namespace starling::bindings
