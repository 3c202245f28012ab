// A dead rank's shared memory goes back to the system, but not while a survivor could take its zeros for data.
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "survivors.hpp"

namespace mpi_test::reclamation {
namespace {

constexpr MPI_Aint heap_size = 16 << 20;

/// The bytes that the host's shared file has in memory.
std::int64_t allocated_bytes() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    struct stat status{};
    if (std::filesystem::read_symlink(entry, closed) == "/memfd:starling (deleted)" &&
        ::stat(entry.path().c_str(), &status) == 0) {
      return status.st_blocks * 512;
    }
  }
  fail("the host's shared file is not open");
}

void await_at_most(std::int64_t bytes) {
  await(
      [&] {
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
        return allocated_bytes() <= bytes;
      },
      "the dead rank's memory to be reclaimed");
}

/// The first rank also has the collective segment of MPI_COMM_WORLD, which is never freed.
TEST(Reclamation, TakesTheHeapOfADeadRank) {
  Survivors survivors;
  for (int turn = 0; turn < 20; ++turn) expect_success(MPI_Barrier(MPI_COMM_WORLD));
  if (world_rank() == 0) {
    char* memory = nullptr;
    expect_success(MPI_Alloc_mem(heap_size, MPI_INFO_NULL, static_cast<void*>(&memory)));
    std::fill_n(memory, heap_size, 1);
  }
  survivors.meet();
  const std::int64_t before = allocated_bytes();
  kill_rank(0);
  await_at_most(before - heap_size * 3 / 4);
  survivors.shrink();
}

TEST(Reclamation, TakesTheRingsOfADeadRank) {
  Survivors survivors;
  // Long eager messages that pile up go through the whole of the first rank's inbox and of its rings.
  std::vector<char> data(16 << 10, 1);
  const std::int64_t at_start = allocated_bytes();
  survivors.meet();
  for (int turn = 0; turn < 200 * (world_rank() == 0 ? world_size() - 1 : 1); ++turn) {
    const int size = static_cast<int>(data.size());
    expect_success(world_rank() == 0
                       ? MPI_Recv(data.data(), size, MPI_BYTE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
                       : MPI_Send(data.data(), size, MPI_BYTE, 0, 1, MPI_COMM_WORLD));
  }
  survivors.meet();
  const std::int64_t before = allocated_bytes();
  constexpr std::int64_t inbox_size = 256 << 10;
  expect(before >= at_start + inbox_size);
  kill_rank(0);
  await_at_most(before - inbox_size / 2);
  survivors.shrink();
}

/// Rank 1 keeps the window after the others have freed it, and at last frees it too or dies.
void keep_window_of_dead_rank(bool keeper_dies) {
  Survivors survivors;
  char* memory = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  expect_success(MPI_Win_allocate_shared(world_rank() == 0 ? heap_size : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                                         static_cast<void*>(&memory), &win));
  MPI_Aint size = 0;
  int unit = 0;
  expect_success(MPI_Win_shared_query(win, 0, &size, &unit, static_cast<void*>(&memory)));
  if (world_rank() == 0) std::fill_n(memory, heap_size, 1);
  survivors.meet();
  const std::int64_t before = allocated_bytes();
  kill_rank(0);
  survivors.shrink();
  if (world_rank() != 1) expect_success(MPI_Win_free(&win));
  survivors.meet();
  expect(allocated_bytes() >= heap_size);
  survivors.meet();
  if (world_rank() == 1) {
    expect_equal(std::count(memory, memory + heap_size, 1), heap_size);
    if (keeper_dies) die();
    expect_success(MPI_Win_free(&win));
  }
  await_at_most(before - heap_size * 3 / 4);
  survivors.meet();
}

TEST(Reclamation, WaitsUntilTheLastRankHasFreedAWindow) { keep_window_of_dead_rank(false); }
TEST(Reclamation, GoesOnIfThatRankDies) { keep_window_of_dead_rank(true); }

}  // namespace
}  // namespace mpi_test::reclamation
