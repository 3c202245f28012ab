// A test's surroundings: its place among the ranks, and its random numbers.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <vector>

#include "support/random.hpp"

namespace mpi_test {

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
inline int world_rank() { return rank_in(MPI_COMM_WORLD); }
inline int world_size() { return size_of(MPI_COMM_WORLD); }

/// Most point-to-point tests pass messages round a ring, which at one rank tests sends to self.
inline int next_rank() { return (world_rank() + 1) % world_size(); }
inline int previous_rank() { return (world_rank() + world_size() - 1) % world_size(); }

/// The world ranks of the members, in order.
std::vector<int> group_members(MPI_Group group);
std::vector<int> local_members(MPI_Comm comm);
std::vector<int> remote_members(MPI_Comm comm);

/// The world, in two random non-empty groups in random order. It needs two ranks.
MPI_Comm random_intercommunicator(Random& shared);

/// MPI_TEST_SEED, or else 1.
std::uint64_t seed();
/// The size in bytes, or MPI_TEST_LONGEST if that is less. A set-up in which long data is slow may set that.
int shortened(int size);
/// Depends on the seed and the running test's name alone.
Random shared_random();
/// Depends on the rank as well.
inline Random own_random() { return shared_random().branch(world_rank()); }
/// Data that its sender and its receiver can both work out.
inline Bytes pattern(int size, int sender, int key = 0) {
  return shared_random().branch(sender).branch(key).bytes(size);
}

/// Whether all ranks can share memory. It is collective.
bool on_one_node();

/// While it lives, errors on MPI_COMM_WORLD and MPI_COMM_SELF are returned.
class ErrorsReturn {
 public:
  ErrorsReturn();
  ErrorsReturn(const ErrorsReturn&) = delete;
  ErrorsReturn& operator=(const ErrorsReturn&) = delete;
  ~ErrorsReturn();

 private:
  MPI_Errhandler usual_ = MPI_ERRHANDLER_NULL;
};

}  // namespace mpi_test
