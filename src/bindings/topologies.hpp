// The arguments of the calls that make and describe virtual topologies, and of the neighbourhood collectives.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bindings/collective_buffers.hpp"
#include "bindings/datatypes.hpp"
#include "topology/cartesian.hpp"
#include "topology/distributed_graph.hpp"
#include "topology/graph.hpp"
#include "topology/split.hpp"

namespace starling::bindings {

using topology::Cartesian;
using topology::DistributedGraph;
using topology::Graph;

/// Empty for MPI_UNDEFINED.
std::optional<topology::SplitType> to_split_type(int split_type);

std::vector<int> to_peers(Argument<const int*> ranks, Count length, const Communicator& communicator);

/// A neighbour may be MPI_PROC_NULL, as programs give it at the edges of their domains.
std::vector<int> to_neighbors(Argument<const int*> ranks, Count length, const Communicator& communicator);

/// Empty for MPI_UNWEIGHTED.
std::optional<std::vector<int>> to_weights(Argument<const int*> weights, Count length);

/// The destinations and weights of the edges that leave nodes with these degrees.
topology::Edges to_edges(Argument<const int*> destinations, Argument<const int*> weights,
                         const std::vector<Count>& degrees, const Communicator& communicator);

/// An output array that takes as much of a list as fits. It may be null if nothing is to be written.
class ListOutput {
 public:
  enum class Of : std::uint8_t { integers, ranks, weights };

  ListOutput(Argument<int*> place, Count capacity, Of sort) : place_(place), capacity_(capacity), sort_(sort) {}

  void operator=(std::span<const int> list) const;

 private:
  Argument<int*> place_;
  Count capacity_;
  Of sort_;
};

// In the v and w forms, the blocks for neighbours that are MPI_PROC_NULL may well coincide.
inline void resolve_aliasing(const Buffer& data, const Blocks& receive_blocks, const Communicator& /*communicator*/) {
  if (receive_blocks.regular() && same_start(data, receive_blocks)) refuse_aliased_buffers();
}
inline void resolve_aliasing(const Blocks& data, const Blocks& receive_blocks, const Communicator& communicator) {
  if (data.regular()) resolve_aliasing(data[0], receive_blocks, communicator);
}

}  // namespace starling::bindings
