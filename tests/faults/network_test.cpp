// Deaths that catch a network with data in flight, or with no connection yet. Rank 2 is the victim.
#include <algorithm>
#include <thread>
#include <vector>

#include "support.hpp"

namespace mpi_test {
namespace {

/// This is more than two sockets' buffers hold.
constexpr int longer_than_sockets = 32 << 20;
constexpr int network_victim = 2;

/// The two survivors exchange more packets than a fabric has buffers for.
void expect_survivors_to_communicate() {
  const int other = 1 - world_rank();
  for (int turn = 0; turn < 300; ++turn) {
    std::vector<int> values(1000, turn + 1000 * other);
    expect_success(
        MPI_Sendrecv_replace(values.data(), 1000, MPI_INT, other, 9, other, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    ASSERT_EQ(values.back(), turn + 1000 * world_rank());
  }
}

/// Returns once the victim's messages with rank 0 can flow.
void connect_to_victim() {
  const int rank = world_rank();
  if (rank == 1) return;
  const int other = network_victim - rank;
  expect_success(
      MPI_Sendrecv(nullptr, 0, MPI_BYTE, other, 0, nullptr, 0, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

TEST(NetworkFaults, AMessageThatIsHalfReceivedFails) {
  connect_to_victim();
  std::vector<char> data(longer_than_sockets, world_rank() == network_victim ? 'v' : ' ');
  MPI_Request request = MPI_REQUEST_NULL;
  if (world_rank() == network_victim) {
    // Rank 0 stops reading once the data has begun to come, and then has rank 1 kill this process.
    MPI_Isend(data.data(), longer_than_sockets, MPI_CHAR, 0, 1, MPI_COMM_WORLD, &request);
    MPI_Recv(nullptr, 0, MPI_BYTE, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    die();
  }
  if (world_rank() == 1) {
    expect_success(MPI_Recv(nullptr, 0, MPI_BYTE, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    MPI_Send(nullptr, 0, MPI_BYTE, network_victim, 2, MPI_COMM_WORLD);
  } else {
    MPI_Irecv(data.data(), longer_than_sockets, MPI_CHAR, network_victim, 1, MPI_COMM_WORLD, &request);
    for (int found = 0; data.front() != 'v';) MPI_Iprobe(1, 3, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    expect_success(MPI_Send(nullptr, 0, MPI_BYTE, 1, 2, MPI_COMM_WORLD));
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    // On a busy machine the victim may live long enough to finish.
    const int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    const bool is_whole = std::ranges::count(data, 'v') == longer_than_sockets;
    EXPECT_TRUE(code == MPI_SUCCESS ? is_whole : code == MPIX_ERR_PROC_FAILED) << code;
    std::ranges::fill(data, 'x');
  }
  expect_survivors_to_communicate();
  EXPECT_EQ(std::ranges::count(data, 'x'), world_rank() == 0 ? longer_than_sockets : 0);
}

TEST(NetworkFaults, APeerThatStopsReadingAndDiesHoldsUpNobody) {
  connect_to_victim();
  if (world_rank() == network_victim) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    die();
  }
  constexpr int piece = 16'000;
  const std::vector<char> data(piece);
  std::vector<MPI_Request> requests(world_rank() == 0 ? longer_than_sockets / piece : 0);
  for (MPI_Request& request : requests) {
    expect_success(MPI_Isend(data.data(), piece, MPI_CHAR, network_victim, 1, MPI_COMM_WORLD, &request));
  }
  expect_survivors_to_communicate();
  int last = MPIX_ERR_PROC_FAILED;
  for (MPI_Request& request : requests) last = MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect_equal(last, MPIX_ERR_PROC_FAILED);
  expect_survivors_to_communicate();
}

TEST(NetworkFaults, AConnectionThatNeverComesUpFailsItsSend) {
  if (world_rank() == network_victim) die();
  expect_equal(MPI_Ssend(nullptr, 0, MPI_BYTE, network_victim, 1, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
  expect_survivors_to_communicate();
}

}  // namespace
}  // namespace mpi_test
