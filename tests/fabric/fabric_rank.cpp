// Sums over all the ranks, and then has each print the provider and device that the stand-in for libfabric opened.
#include <mpi.h>

#include <cstdio>
#include <stdexcept>
#include <string>

#include "fabric_stand_in.hpp"

namespace {

std::string device_or_nothing() try { return fabric_stand_in::device(); } catch (const std::runtime_error&) {
  return "";
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  int count = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  std::printf("%d: %s\n", rank, device_or_nothing().c_str());
  MPI_Finalize();
  return count == size ? 0 : 1;
}
