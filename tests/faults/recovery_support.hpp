// Helpers for the tests of agreement, revocation and the constructors.
#pragma once

#include <mpi-ext.h>

#include <algorithm>
#include <vector>

#include "support.hpp"

namespace mpi_test {

/// The world ranks of the members that are known to have failed.
inline std::vector<int> failed_in(MPI_Comm comm) {
  MPI_Group group;
  expect_success(MPIX_Comm_get_failed(comm, &group));
  std::vector<int> members = group_members(group);
  expect_success(MPI_Group_free(&group));
  return members;
}

inline MPI_Comm duplicate_of(MPI_Comm comm) {
  MPI_Comm copy;
  expect_success(MPI_Comm_dup(comm, &copy));
  return copy;
}

inline MPI_Comm shrunk(MPI_Comm comm) {
  MPI_Comm survivors;
  expect_success(MPIX_Comm_shrink(comm, &survivors));
  return survivors;
}

inline bool is_revoked(MPI_Comm comm) {
  int flag = -1;
  expect_success(MPIX_Comm_is_revoked(comm, &flag));
  return flag == 1;
}

/// The even and the odd ranks. It is collective.
inline MPI_Comm own_half() {
  MPI_Comm half;
  expect_success(MPI_Comm_split(MPI_COMM_WORLD, world_rank() % 2, 0, &half));
  return half;
}

inline MPI_Comm between_halves() {
  MPI_Comm half = own_half();
  MPI_Comm inter;
  expect_success(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - world_rank() % 2, 0, &inter));
  MPI_Comm_free(&half);
  return inter;
}

/// The world ranks for which `wanted` holds.
inline std::vector<int> world_ranks_where(auto wanted) {
  std::vector<int> ranks;
  for (int rank = 0; rank < world_size(); ++rank) {
    if (wanted(rank)) ranks.push_back(rank);
  }
  return ranks;
}

/// The flag that results if each of these ranks clears its own bit.
inline int flag_of(const std::vector<int>& ranks) {
  int flag = -1;
  for (const int rank : ranks) flag &= ~(1 << rank);
  return flag;
}

inline void expect_sum_works(MPI_Comm comm) {
  int count = 1;
  expect_success(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm));
  expect_equal(count, size_of(comm));
}

/// Waits in a receive that nothing matches.
inline void await_revocation(MPI_Comm comm) {
  expect_equal(MPI_Recv(nullptr, 0, MPI_BYTE, 0, 999, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
}

}  // namespace mpi_test
