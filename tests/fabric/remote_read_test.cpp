// Long messages that the receiver reads, and those that it cannot. Rank 0 sends to rank 1.
#include <sys/resource.h>

#include <algorithm>

#include "fabric_stand_in.hpp"
#include "support/harness.hpp"
#include "support/shared_counter.hpp"

namespace mpi_test {
namespace {

constexpr int long_size = 100'000;

using Data = std::vector<unsigned char>;

Data numbered(int length) {
  Data data(length);
  for (int at = 0; at < length; ++at) data[at] = static_cast<unsigned char>(at % 251);
  return data;
}

std::int64_t bytes_read() { return fabric_stand_in::counters().bytes_read; }

TEST(Overlap, AReceiveCompletesWhileItsSenderStaysOutOfMpi) {
  const SharedCounter received;
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) {
    const Data data = numbered(long_size);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(data.data(), long_size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    await(
        [&] {
          fabric_stand_in::run_adapter();
          return received.count() > 0;
        },
        "the receive to complete");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    Data data(long_size);
    MPI_Recv(data.data(), long_size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    received.add();
    expect(data == numbered(long_size));
  }
}

TEST(RemoteRead, OfAnUnexpectedMessageTakesOnlyWhatFits) {
  Data data = numbered(long_size);
  if (world_rank() == 0) {
    MPI_Send(data.data(), long_size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    return;
  }
  constexpr int room = long_size / 2;
  std::fill_n(data.begin(), room, 0);
  data[room] = 255;
  const std::int64_t before = bytes_read();
  MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int error_class = 0;
  MPI_Error_class(MPI_Recv(data.data(), room, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), &error_class);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Errhandler_free(&handler);
  expect_equal(error_class, MPI_ERR_TRUNCATE);
  expect_equal(bytes_read() - before, room);
  expect_equal(data[room], 255);
  data.resize(room);
  expect(data == numbered(room));
}

/// Starts this many sends before any receive is posted, and returns how many of them rank 1 has read.
std::int64_t reads_among(int count, int length) {
  const Data sent = numbered(length);
  std::vector<MPI_Request> requests(count, MPI_REQUEST_NULL);
  for (MPI_Request& request : requests) {
    if (world_rank() == 0) MPI_Isend(sent.data(), length, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const std::int64_t before = bytes_read();
  Data data(length);
  for (int message = 0; world_rank() == 1 && message < count; ++message) {
    std::ranges::fill(data, 0);
    MPI_Recv(data.data(), length, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect(data == sent);
  }
  MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
  return (bytes_read() - before) / length;
}

TEST(RemoteRead, IsOfferedForABoundedNumberOfSendsAndCancelledOnesDoNotCount) {
  constexpr int length = 20'000;
  constexpr int most_offered = 256;
  const Data data(length);
  for (int time = 0; world_rank() == 0 && time < 10; ++time) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    int cancelled = 0;
    MPI_Isend(data.data(), length, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    expect_equal(cancelled, 1);
  }
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  const auto offered = static_cast<std::int64_t>(std::min<rlim_t>(most_offered, limit.rlim_cur / 4 / length));
  expect_equal(reads_among(most_offered + 10, length), world_rank() == 1 ? offered : 0);
}

/// The stand-in's limit leaves room for one buffer, which at rank 1 is that of a send that is still waiting.
TEST(RemoteReadUnderALimit, GivesWayToFragments) {
  constexpr int length = 200'000;
  const Data sent = numbered(length);
  Data data(length);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(sent.data(), length, MPI_BYTE, 1 - world_rank(), 0, MPI_COMM_WORLD, &request);
  const std::int64_t before = bytes_read();
  if (world_rank() == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Recv(data.data(), length, MPI_BYTE, 1 - world_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(data == sent);
  expect_equal(bytes_read() - before, world_rank() == 0 ? length : 0);
}

}  // namespace
}  // namespace mpi_test
