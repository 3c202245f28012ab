// What a short send allocates, on libfabric's own tcp provider. The program defines `malloc` in order to count calls.
#include <cstddef>
#include <thread>

#include "support/harness.hpp"

namespace {

thread_local int allocations = 0;

}  // namespace

void* real_malloc(std::size_t size) asm("__libc_malloc");

extern "C" __attribute__((visibility("default"))) void* malloc(std::size_t size) noexcept {
  ++allocations;
  return real_malloc(size);
}

namespace mpi_test {
namespace {

/// Once a process has had a second thread, requests are no longer pooled, and so each would show.
TEST(FabricShortSend, AllocatesNothing) {
  std::thread([] {}).join();
  int allocated = 0;
  for (int number = 0; number < 200; ++number) {
    int echo = -1;
    if (world_rank() == 1) MPI_Recv(&echo, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const int before = allocations;
    MPI_Send(&number, 1, MPI_INT, 1 - world_rank(), 0, MPI_COMM_WORLD);
    // The first messages make the connection, and the provider's own pools.
    if (number >= 10) allocated += allocations - before;
    if (world_rank() == 0) MPI_Recv(&echo, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_equal(echo, number);
  }
  expect(allocations > 0);
  expect_equal(allocated, 0);
}

}  // namespace
}  // namespace mpi_test
