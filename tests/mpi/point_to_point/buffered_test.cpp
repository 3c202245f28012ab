// Buffered sends complete without a receive, out of the process's buffer or a communicator's.
#include "point_to_point/transfer.hpp"
#include "support/harness.hpp"

namespace mpi_test {
namespace {

/// Sends in every form in turn, and scribbles on each send buffer before any receive is posted.
std::vector<Transfer> send_ahead(int size, int messages, MPI_Comm comm, Random& random) {
  std::vector<Transfer> transfers;
  for (int tag = 0; tag < messages; ++tag) {
    Transfer& transfer = transfers.emplace_back(size, tag, random);
    transfer.comm = comm;
    finish(transfer.send(Mode::buffered, forms[tag % std::size(forms)]));
    transfer.data.write(Bytes(size));
  }
  MPI_Barrier(comm);
  return transfers;
}

void receive_backwards(std::vector<Transfer> transfers) {
  for (; !transfers.empty(); transfers.pop_back()) transfers.back().verify(finish(transfers.back().receive()));
}

TEST(PointToPointBuffered, ABufferOfTheStatedSizeHoldsEveryMessage) {
  Random random = own_random();
  for (const int size : typical_sizes) {
    SCOPED_TRACE(testing::Message() << size << " bytes");
    const AttachedBuffer buffer(size, 6, size % 2 == 1);
    receive_backwards(send_ahead(size, 6, MPI_COMM_WORLD, random));
  }
}

TEST(PointToPointBuffered, SpaceComesBackAsMessagesLeave) {
  Random shared = shared_random();
  Random random = own_random();
  constexpr int longest = 100'000;
  const AttachedBuffer buffer(longest, 4);
  for (int round = 0; round < 100; ++round) {
    receive_backwards(send_ahead(shared.between(0, longest), 1, MPI_COMM_WORLD, random));
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

TEST(PointToPointBuffered, DetachingWaitsUntilTheBufferIsFree) {
  Random random = own_random();
  Transfer transfer(1 << 20, 0, random);
  Bytes space(AttachedBuffer::size_for(transfer.size));
  MPI_Buffer_attach(space.data(), static_cast<int>(space.size()));
  transfer.send(Mode::buffered, {Timing::blocking});
  MPI_Request receive = transfer.receive();
  void* address = nullptr;
  int size = 0;
  MPI_Buffer_detach(&address, &size);
  std::memset(address, 0, size);
  transfer.verify(finish(receive));
}

TEST(PointToPointBuffered, AMessageThatDoesNotFitIsRefused) {
  const ErrorsReturn errors_return;
  const AttachedBuffer buffer(1000);
  Memory data(Layout::plain(MPI_BYTE), 1 << 20);
  expect_class(MPI_Bsend(BUFFER(data), next_rank(), 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
}

#if MPI_4_1
void expect_detached(MPI_Comm comm, bool large, const void* expected_address, std::int64_t expected_size) {
  void* address = nullptr;
  Answer size;
  EITHER(large, MPI_Comm_detach_buffer, comm, &address, size);
  expect_equal(address, expected_address);
  if (expected_address != MPI_BUFFER_AUTOMATIC) expect_equal(size.value(), expected_size);
}

TEST(PointToPointBuffered, ACommunicatorsBufferComesBeforeTheProcesses) {
  Random random = own_random();
  constexpr int size = 200'000;
  for (const bool large : {false, true}) {
    const AttachedBuffer of_process(size);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    Memory space(Layout::plain(MPI_BYTE), AttachedBuffer::size_for(size, 6));
    EITHER(large, MPI_Comm_attach_buffer, comm, space.address(), space.count());
    std::vector<Transfer> on_world = send_ahead(size, 1, MPI_COMM_WORLD, random);
    receive_backwards(send_ahead(size, 6, comm, random));
    receive_backwards(std::move(on_world));
    expect_detached(comm, large, space.address(), space.count());
    space.verify(space.read());
    MPI_Comm_free(&comm);
  }
}

TEST(PointToPointBuffered, AutomaticBuffersHaveNoLimit) {
  Random random = own_random();
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  receive_backwards(send_ahead(300'000, 30, MPI_COMM_WORLD, random));
  void* address = nullptr;
  int size = 0;
  MPI_Buffer_detach(&address, &size);
  expect_equal(address, MPI_BUFFER_AUTOMATIC);

  MPI_Comm_attach_buffer(MPI_COMM_WORLD, MPI_BUFFER_AUTOMATIC, 0);
  receive_backwards(send_ahead(300'000, 30, MPI_COMM_WORLD, random));
  expect_detached(MPI_COMM_WORLD, false, MPI_BUFFER_AUTOMATIC, 0);
}

/// The buffer holds one message, so each send fits only if the flush has emptied it and left it attached.
void send_and_flush(int size, void (*flush)()) {
  Random random = own_random();
  for (int round = 0; round < 5; ++round) {
    Transfer transfer(size, round, random);
    transfer.send(Mode::buffered, {Timing::blocking});
    MPI_Request receive = transfer.receive();
    flush();
    transfer.verify(finish(receive));
  }
}

TEST(PointToPointBuffered, FlushingEmptiesTheProcessesBuffer) {
  const int size = shortened(1 << 20);
  const AttachedBuffer buffer(size);
  send_and_flush(size, [] { MPI_Buffer_flush(); });
  send_and_flush(size, [] {
    MPI_Request request;
    MPI_Buffer_iflush(&request);
    finish(request);
  });
}

TEST(PointToPointBuffered, FlushingEmptiesACommunicatorsBuffer) {
  const int size = shortened(1 << 20);
  Memory space(Layout::plain(MPI_BYTE), AttachedBuffer::size_for(size));
  MPI_Comm_attach_buffer(MPI_COMM_WORLD, space.address(), space.count());
  send_and_flush(size, [] { MPI_Comm_flush_buffer(MPI_COMM_WORLD); });
  send_and_flush(size, [] {
    MPI_Request request;
    MPI_Comm_iflush_buffer(MPI_COMM_WORLD, &request);
    finish(request);
  });
  expect_detached(MPI_COMM_WORLD, false, space.address(), space.count());
}
#endif

}  // namespace
}  // namespace mpi_test
