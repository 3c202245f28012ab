// Every neighbourhood collective in every form, on grids and on random graphs.
#include "support/forms.hpp"
#include "support/harness.hpp"
#include "support/storage.hpp"

namespace mpi_test {
namespace {

/// Where a block comes from: a rank, and which of that rank's blocks.
struct Origin {
  int rank;
  int block;
};

enum class Call { allgather, allgatherv, alltoall, alltoallv, alltoallw };

/// One int in each block. The v and w forms keep their blocks in reverse order.
template <typename Number, typename Place>
struct Side {
  Side(int degree, bool reversed) : data(degree + 1, -1), counts(degree, 1), types(degree, MPI_INT) {
    for (int block = 0; block < degree; ++block) {
      places.push_back(reversed ? degree - 1 - block : block);
      byte_places.push_back(places.back() * MPI_Aint{sizeof(int)});
    }
  }

  std::vector<int> data;
  std::vector<Number> counts;
  std::vector<MPI_Datatype> types;
  std::vector<Place> places;
  std::vector<MPI_Aint> byte_places;
};

#define CALL_AS(blocking_name, nonblocking_name, persistent_name, ...)            \
  timing == Timing::blocking      ? blocking_name(__VA_ARGS__, comm)              \
  : timing == Timing::nonblocking ? nonblocking_name(__VA_ARGS__, comm, &request) \
                                  : persistent_name(__VA_ARGS__, comm, MPI_INFO_NULL, &request)
#if MPI_VERSION >= 4
#define CALL(name, ...)                                                                                    \
  if constexpr (sizeof(Number) == sizeof(int)) {                                                           \
    CALL_AS(MPI_Neighbor_##name, MPI_Ineighbor_##name, MPI_Neighbor_##name##_init, __VA_ARGS__);           \
  } else {                                                                                                 \
    CALL_AS(MPI_Neighbor_##name##_c, MPI_Ineighbor_##name##_c, MPI_Neighbor_##name##_init_c, __VA_ARGS__); \
  }
#else
#define CALL(name, ...)                                               \
  timing == Timing::blocking ? MPI_Neighbor_##name(__VA_ARGS__, comm) \
                             : MPI_Ineighbor_##name(__VA_ARGS__, comm, &request);
#endif

template <typename Number, typename Place>
void check_call(Call call, Timing timing, MPI_Comm comm, const std::vector<Origin>& origins, int outdegree) {
  const bool gathers = call <= Call::allgatherv;
  const bool reversed = call != Call::allgather && call != Call::alltoall;
  Side<Number, Place> out(gathers ? 1 : outdegree, reversed);
  Side<Number, Place> in(static_cast<int>(origins.size()), reversed);
  for (int block = 0; block < std::ssize(out.places); ++block)
    out.data[out.places[block]] = 1000 * rank_in(comm) + block;
  std::vector<int> expected = in.data;
  for (std::size_t block = 0; block < origins.size(); ++block) {
    const auto [rank, theirs] = origins[block];
    if (rank != MPI_PROC_NULL) expected[in.places[block]] = 1000 * rank + (gathers ? 0 : theirs);
  }

  MPI_Request request = MPI_REQUEST_NULL;
  Array sent(out.data);
  Array received(in.data);
  const int* data = sent.data();
  int* receive_buffer = received.data();
  if (call == Call::allgather) {
    CALL(allgather, data, 1, MPI_INT, receive_buffer, 1, MPI_INT)
  } else if (call == Call::allgatherv) {
    CALL(allgatherv, data, 1, MPI_INT, receive_buffer, in.counts.data(), in.places.data(), MPI_INT)
  } else if (call == Call::alltoall) {
    CALL(alltoall, data, 1, MPI_INT, receive_buffer, 1, MPI_INT)
  } else if (call == Call::alltoallv) {
    CALL(alltoallv, data, out.counts.data(), out.places.data(), MPI_INT, receive_buffer, in.counts.data(),
         in.places.data(), MPI_INT)
  } else {
    CALL(alltoallw, data, out.counts.data(), out.byte_places.data(), out.types.data(), receive_buffer, in.counts.data(),
         in.byte_places.data(), in.types.data())
  }
  if (timing == Timing::persistent) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    received.set(in.data);
    MPI_Start(&request);
  }
  finish(request);
  expect_equal(received.get(), expected);
}

void check_and_free(MPI_Comm comm, const std::vector<Origin>& origins, int outdegree) {
  for (const Call call : {Call::allgather, Call::allgatherv, Call::alltoall, Call::alltoallv, Call::alltoallw}) {
    for (const Form form : forms) {
#if MPI_VERSION >= 4
      (form.large ? check_call<MPI_Count, MPI_Aint> : check_call<int, int>)(call, form.timing, comm, origins,
                                                                            outdegree);
#else
      if (form.timing != Timing::persistent) check_call<int, int>(call, form.timing, comm, origins, outdegree);
#endif
    }
  }
  MPI_Comm_free(&comm);
}

TEST(Neighbors, OnAGridWhatGoesDownComesFromAbove) {
  for (const int periodic : {0, 1}) {
    int lengths[] = {0, 1, 0};
    const int periods[] = {periodic, periodic, periodic};
    MPI_Dims_create(world_size(), 3, lengths);
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 3, lengths, periods, 0, &grid);
    std::vector<Origin> origins;
    for (int axis = 0; axis < 3; ++axis) {
      int below = 0, above = 0;
      MPI_Cart_shift(grid, axis, 1, &below, &above);
      origins.push_back({below, 2 * axis + 1});
      origins.push_back({above, 2 * axis});
    }
    check_and_free(grid, origins, 6);
  }
}

TEST(Neighbors, OnAGraphRepeatedEdgesMatchInOrder) {
  Random random = shared_random();
  for (int trial = 0; trial < 5; ++trial) {
    std::vector<int> sources, destinations, outdegrees(world_size());
    std::vector<Origin> origins;
    for (int left = trial * world_size(); left > 0; --left) {
      const int from = random.below(world_size());
      const int to = random.below(world_size());
      if (from == world_rank()) destinations.push_back(to);
      if (to == world_rank()) sources.push_back(from), origins.push_back({from, outdegrees[from]});
      ++outdegrees[from];
    }
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, static_cast<int>(sources.size()), sources.data(), MPI_UNWEIGHTED,
                                   outdegrees[world_rank()], destinations.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                   &graph);
    check_and_free(graph, origins, outdegrees[world_rank()]);
  }
}

}  // namespace
}  // namespace mpi_test
