// What a short message costs on the wire.
#include <array>

#include "fabric_stand_in.hpp"
#include "support/harness.hpp"

namespace mpi_test {
namespace {

/// There are more of them than a sequence number can count.
TEST(ShortSends, OfSixteenBytesAreInjectedAsSixtyFour) {
  constexpr int count = 70'000;
  MPI_Barrier(MPI_COMM_WORLD);
  const fabric_stand_in::Counters before = fabric_stand_in::counters();
  for (std::int64_t number = 0; number < count; ++number) {
    std::array<std::int64_t, 2> data{number, ~number};
    if (world_rank() == 0) MPI_Send(data.data(), 2, MPI_INT64_T, 1, 0, MPI_COMM_WORLD);
    if (world_rank() != 1) continue;
    data = {};
    MPI_Recv(data.data(), 2, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect(data == std::array{number, ~number});
  }
  if (world_rank() != 0) return;
  const fabric_stand_in::Counters after = fabric_stand_in::counters();
  // A message that finds no credit goes by rendezvous.
  expect(after.injections - before.injections > count * 9 / 10);
  expect(after.bytes_sent - before.bytes_sent < count * 72);
}

}  // namespace
}  // namespace mpi_test
