// Threads that wait: they block nobody, use no CPU, and are woken. And the library's own progress thread.
#include <atomic>
#include <ctime>

#include "support/memory.hpp"
#include "support/tally.hpp"
#include "threads/threads.hpp"

namespace mpi_test {
namespace {

TEST(ThreadsWaiting, CancelWakesASleeper) {
  for (int sleepers : {1, 3}) {
    std::vector<MPI_Request> requests(sleepers);
    for (MPI_Request& request : requests) MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    in_threads(sleepers + 1, [&](int thread) {
      if (thread == sleepers) {
        let_others_fall_asleep();
        for (MPI_Request request : requests) MPI_Cancel(&request);
        return;
      }
      MPI_Request own = requests[thread];
      MPI_Status status;
      MPI_Wait(&own, &status);
      int cancelled = 0;
      MPI_Test_cancelled(&status, &cancelled);
      expect_equal(cancelled, 1);
    });
  }
}

TEST(ThreadsWaiting, BlockedThreadsBlockNoOther) {
  in_teams([](int thread, MPI_Comm team) {
    constexpr int release = 1;
    int value = thread;
    if (thread == 1) MPI_Recv(&value, 1, MPI_INT, previous_rank(), release, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (thread == 2) MPI_Ssend(&value, 1, MPI_INT, next_rank(), release + 1, MPI_COMM_WORLD);
    if (thread == 3) MPI_Probe(previous_rank(), release + 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (thread != 0) return;
    let_others_fall_asleep();
    for (int turn = 0; turn < 50; ++turn) {
      Bytes data = pattern(turn * 2000, world_rank(), turn);
      MPI_Sendrecv_replace(data.data(), turn * 2000, MPI_BYTE, next_rank(), 0, previous_rank(), 0, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE);
      expect(data == pattern(turn * 2000, previous_rank(), turn));
      MPI_Barrier(team);
    }
    MPI_Send(&value, 1, MPI_INT, next_rank(), release, MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_INT, previous_rank(), release + 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_equal(value, 2);
    MPI_Send(nullptr, 0, MPI_INT, next_rank(), release + 2, MPI_COMM_WORLD);
  });
  MPI_Recv(nullptr, 0, MPI_INT, previous_rank(), 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/// The least share of a CPU that this process takes in any of a few spells, since the first may find it still busy.
double least_cpu_share() {
  constexpr std::chrono::duration<double> spell{0.05};
  double least = 1;
  for (int tries = 0; tries < 40 && least >= 0.05; ++tries) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(spell);
    least = std::min(least, static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / spell.count());
  }
  return least;
}

TEST(ThreadsWaiting, IdleThreadsUseNoCpuAndEachIsWoken) {
  ONLY_ON_STARLING();
  constexpr int idlers = 24;
  std::atomic<int> waiting = 0;
  in_threads(idlers + 1, [&](int thread) {
    if (thread < idlers) {
      int value = -1;
      ++waiting;
      MPI_Recv(&value, 1, MPI_INT, previous_rank(), thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      expect_equal(value, thread);
      MPI_Send(nullptr, 0, MPI_INT, previous_rank(), idlers + thread, MPI_COMM_WORLD);
      return;
    }
    while (waiting < idlers) let_others_fall_asleep();
    expect(least_cpu_share() < 0.05);
    MPI_Barrier(MPI_COMM_WORLD);
    // One at a time, so that no idler is woken only by a message for another.
    for (const int idler : own_random().permutation(idlers)) {
      MPI_Send(&idler, 1, MPI_INT, next_rank(), idler, MPI_COMM_WORLD);
      MPI_Recv(nullptr, 0, MPI_INT, next_rank(), idlers + idler, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }
  });
}

/// Rank 0 starts its part first, and then stays outside MPI until all the others have finished theirs.
void while_rank_0_is_away(const std::function<void(MPI_Request*)>& start) {
  const Tally tally;
  const int ranks = world_size();
  MPI_Request request = MPI_REQUEST_NULL;
  if (world_rank() == 0) {
    start(&request);
    let_others_fall_asleep();
    tally.add();
    tally.await(ranks);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    tally.await(1);
    start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    tally.add();
  }
}

TEST(Background, ALongSendCompletes) {
  constexpr int size = 1 << 20;
  Random random = own_random();
  Memory memory = Memory::of_bytes(size, Shape::blocks, random);  // Which no receiver could fetch by itself.
  if (world_rank() == 0) memory.write(pattern(size, 0));
  while_rank_0_is_away([&](MPI_Request* request) {
    if (world_rank() == 0) MPI_Isend(BUFFER(memory), 1, 0, MPI_COMM_WORLD, request);
    if (world_rank() == 1) MPI_Irecv(BUFFER(memory), 0, 0, MPI_COMM_WORLD, request);
  });
  if (world_rank() == 1) memory.verify(pattern(size, 0));
}

TEST(Background, ACollectiveCompletes) {
  constexpr int count = 300'000;
  std::vector<int> sums(count, world_rank() + 1);
  while_rank_0_is_away([&](MPI_Request* request) {
    MPI_Iallreduce(MPI_IN_PLACE, sums.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, request);
  });
  expect_equal(sums, std::vector<int>(count, world_size() * (world_size() + 1) / 2));
}

}  // namespace
}  // namespace mpi_test
