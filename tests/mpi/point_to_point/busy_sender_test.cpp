// A sender that starts its sends and goes back to computing must not delay a receiver that can complete them alone.
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <string_view>

#include "point_to_point/transfer.hpp"
#include "support/harness.hpp"
#include "support/shared_counter.hpp"

namespace mpi_test {
namespace {

/// Whether there are two ranks, and Starling may have the second read the first one's memory.
bool receiver_can_read() {
  const char* path = std::getenv("STARLING_LONG_MESSAGES");
  if (!on_starling() || world_size() != 2 || !on_one_node() || (path && std::string_view(path) == "ring")) return false;
  int word = 0;
  std::array<std::intptr_t, 2> where{::getpid(), reinterpret_cast<std::intptr_t>(&word)};
  MPI_Bcast(where.data(), sizeof where, MPI_BYTE, 0, MPI_COMM_WORLD);
  const iovec here{&word, sizeof word};
  const iovec there{reinterpret_cast<void*>(where[1]), sizeof word};
  int readable = ::process_vm_readv(static_cast<pid_t>(where[0]), &here, 1, &there, 1, 0) == sizeof word ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &readable, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return readable == 1;
}

/// Rank 0 calls `start`, and stays outside MPI until rank 1 has returned from `receive`.
void while_sender_computes(auto start, auto receive) {
  const SharedCounter turns;
  if (world_rank() == 0) {
    turns.await(1);
    std::vector<MPI_Request> requests = start();
    turns.await(2);
    for (const MPI_Request request : requests) finish(request);
  } else {
    turns.add();
    receive();
    turns.add();
  }
}

/// Primes the adaptive choice of path, so that each rank expects its peer to be inside MPI.
void play_ping_pong(int size, int messages) {
  Bytes data(size);
  for (int message = 0; message < messages; ++message) {
    if (message % 2 == world_rank()) {
      MPI_Send(data.data(), size, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(data.data(), size, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
}

TEST(PointToPointBusySender, ContiguousDataOfAnySizeAndModeIsReadIntoAnyLayout) {
  if (!receiver_can_read()) GTEST_SKIP() << "needs exactly two ranks, with process_vm_readv between them";
  Random shared = shared_random();
  for (const int size : typical_sizes) {
    for (const Shape shape : shapes) {
      for (const Mode mode : {Mode::standard, Mode::synchronous, Mode::buffered}) {
        const AttachedBuffer attached(size);
        play_ping_pong(size, shared.pick(std::array{0, 4, 80}));
        Transfer transfer(size, 1, Shape::contiguous, shape, shared);
        const Form form{shared.one_in(2) ? Timing::nonblocking : Timing::persistent};
        const bool probes = shared.one_in(3);
        while_sender_computes([&] { return std::vector{transfer.send(mode, form)}; },
                              [&] {
                                if (probes) MPI_Probe(0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                                transfer.verify(finish(transfer.receive()));
                              });
      }
    }
  }
}

TEST(PointToPointBusySender, AShortSynchronousMessageOfAnyLayoutNeedsNothingMore) {
  ONLY_ON_STARLING();
  if (world_size() != 2 || !on_one_node()) GTEST_SKIP() << "needs exactly two ranks, on one host";
  Random shared = shared_random();
  for (const Shape shape : shapes) {
    Transfer transfer(1000, 1, shape, Shape::contiguous, shared);
    while_sender_computes([&] { return std::vector{transfer.send(Mode::synchronous)}; },
                          [&] { transfer.verify(finish(transfer.receive())); });
  }
}

/// The receiver cannot read scattered data for itself, so all of it must have followed the RTS.
TEST(PointToPointBusySender, AHaloOfAnyLayoutLeavesAtOnceIfTheLastReceiveWasPostedInTime) {
  ONLY_ON_STARLING();
  if (world_size() != 2 || !on_one_node()) GTEST_SKIP() << "needs exactly two ranks, on one host";
  Random shared = shared_random();
  play_ping_pong(1, 80);  // Each rank gets a ring.
  for (const int size : {20'000, 70'003}) {
    Transfer earlier(size, 1, Shape::blocks, Shape::contiguous, shared);
    MPI_Request receive = earlier.receive();
    MPI_Barrier(MPI_COMM_WORLD);
    finish(earlier.send());
    earlier.verify(finish(receive));

    Transfer transfer(size, 1, Shape::blocks, shared.pick(shapes), shared);
    if (world_rank() == 1) receive = transfer.receive();
    while_sender_computes([&] { return std::vector{transfer.send()}; }, [&] { transfer.verify(finish(receive)); });
  }
}

TEST(PointToPointBusySender, AReceiverThatOnlyTestsGetsOnToo) {
  if (!receiver_can_read()) GTEST_SKIP() << "needs exactly two ranks, with process_vm_readv between them";
  Random shared = shared_random();
  Transfer transfer(300'000, 1, Shape::contiguous, Shape::blocks, shared);
  while_sender_computes([&] { return std::vector{transfer.send()}; },
                        [&] {
                          MPI_Request request = transfer.receive();
                          for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
                          transfer.verify();
                        });
}

TEST(PointToPointBusySender, ThousandsOfSendsMayBePending) {
  if (!receiver_can_read()) GTEST_SKIP() << "needs exactly two ranks, with process_vm_readv between them";
  std::vector<int> sent(3000), received(sent.size(), -1);
  std::iota(sent.begin(), sent.end(), 0);
  std::vector<MPI_Request> requests(sent.size());
  for (int tag = 0; tag < std::ssize(sent) && world_rank() == 0; ++tag) {
    MPI_Issend(&sent[tag], 1, MPI_INT, 1, tag, MPI_COMM_WORLD, &requests[tag]);
  }
  // This follows the sends that found the ring full, which a collective in shared memory would leave queued.
  const auto last_tag = static_cast<int>(sent.size());
  if (world_rank() == 0) MPI_Ssend(nullptr, 0, MPI_BYTE, 1, last_tag, MPI_COMM_WORLD);
  if (world_rank() == 1) MPI_Recv(nullptr, 0, MPI_BYTE, 0, last_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  while_sender_computes([&] { return requests; },
                        [&] {
                          for (const int tag : shared_random().permutation(static_cast<int>(sent.size()))) {
                            MPI_Recv(&received[tag], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                          }
                          expect(received == sent);
                        });
}

TEST(PointToPointBusySender, AReductionCombinesWhatItReads) {
  if (!receiver_can_read()) GTEST_SKIP() << "needs exactly two ranks, with process_vm_readv between them";
  std::vector<int> own(100'001), sums(own.size());
  std::iota(own.begin(), own.end(), world_rank());
  const auto start = [&] {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ireduce(own.data(), sums.data(), static_cast<int>(own.size()), MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD, &request);
    return std::vector{request};
  };
  while_sender_computes(start, [&] {
    finish(start()[0]);
    for (int index = 0; index < std::ssize(sums); ++index) expect_equal(sums[index], 2 * index + 1);
  });
}

void compute_for(int microseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
  while (std::chrono::steady_clock::now() < end) {
  }
}

/// The pauses are about as long as a receiver waits for the sender to copy. So the receiver takes over before, during
/// and after the sender's own copying. The sender overwrites its buffer as soon as it may.
TEST(PointToPointBusySender, ASenderThatComesAndGoesRacesWithItsReceiver) {
  Random shared = shared_random();
  Random own = own_random();
  for (int round = 0; round < 200; ++round) {
    const int size = shared.one_in(8) ? 3'000'000 : 1 + shared.magnitude(300'000);
    const int capacity = shared.one_in(4) ? size + 100 : size;
    Bytes data = pattern(size, world_rank(), round);
    Memory received = Memory::of_bytes(capacity, size > 300'000 ? Shape::contiguous : shared.pick(shapes), own);
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Irecv(BUFFER(received), previous_rank(), 0, MPI_COMM_WORLD, &receive);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Issend(data.data(), size, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD, &send);
    const bool pauses = round % 2 == world_rank() % 2;
    for (int done = 0; !done;) {
      if (pauses) compute_for(own.below(25));
      MPI_Test(&send, &done, MPI_STATUS_IGNORE);
    }
    std::ranges::fill(data, 0);
    finish(receive);
    received.verify(pattern(size, previous_rank(), round));
  }
}

TEST(PointToPointBusySender, ABurstOfShortSendsLeavesAtOnce) {
  ONLY_ON_STARLING();
  if (world_size() != 2) GTEST_SKIP() << "needs exactly two ranks";
  constexpr int burst = 40;
  Random shared = shared_random();
  const AttachedBuffer attached(100, burst);
  for (const Form form : {Form{Timing::nonblocking}, Form{Timing::persistent}}) {
    for (const Mode mode : {Mode::standard, Mode::buffered}) {
      std::vector<Transfer> transfers;
      transfers.reserve(burst);
      for (int tag = 0; tag < burst; ++tag) transfers.emplace_back(shared.below(100), tag, shared);
      while_sender_computes(
          [&] {
            std::vector<MPI_Request> requests;
            requests.reserve(burst);
            for (Transfer& transfer : transfers) requests.push_back(transfer.send(mode, form));
            return requests;
          },
          [&] {
            for (Transfer& transfer : transfers) transfer.verify(finish(transfer.receive()));
          });
    }
  }
}

TEST(PointToPointBusySender, OneTestCompletesAllTheCollectivesThatHaveArrived) {
  ONLY_ON_STARLING();
  if (world_size() != 2 || !on_one_node()) GTEST_SKIP() << "needs exactly two ranks, on one host";
  std::vector<int> values(100, world_rank());
  std::vector<MPI_Request> requests(values.size());
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const std::array counts{1, 1};
  const std::array sent{0, 0};
  const std::array places{0, 1};
  const auto start = [&] {  // This collective always uses messages.
    for (std::size_t n = 0; n < values.size(); ++n) {
      MPI_Iscatterv(sent.data(), counts.data(), places.data(), MPI_INT, &values[n], 1, MPI_INT, 0, comm, &requests[n]);
    }
    return requests;
  };
  const SharedCounter started;
  if (world_rank() == 1) start();
  while_sender_computes([&] { return start(), started.add(), requests; },
                        [&] {
                          started.await(1);
                          int done = 0;
                          MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
                          expect(done && values == std::vector(values.size(), 0));
                        });
  MPI_Comm_free(&comm);
}

TEST(PointToPointBusySender, AShortPutLeavesAtOnce) {
  ONLY_ON_STARLING();
  if (world_size() != 2) GTEST_SKIP() << "needs exactly two ranks";
  volatile int target = 0;
  const int value = 7;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(const_cast<int*>(&target), sizeof target, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  while_sender_computes(
      [&] {
        MPI_Put(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        return std::vector<MPI_Request>();
      },
      [&] {
        while (target != value) MPI_Win_sync(window);
      });
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

}  // namespace
}  // namespace mpi_test
