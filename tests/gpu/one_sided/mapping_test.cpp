// How on-node origins reach a window on a GPU. These tests need shared memory.
#include <atomic>

#include "hints.hpp"
#include "mpi/placed.hpp"
#include "mpi/stand_in.hpp"
#include "one_sided/window.hpp"

namespace mpi_test {
namespace {

TEST(GpuStandInMapping, LastsAsLongAsItsWindowAndTheDataStaysOnTheDevice) {
  constexpr int length = 300'000;
  const Participants members(Flavour::create);
  Array<int> data(std::vector<int>(length, 1), on_device);
  {
    const Window window(members, length * sizeof(int), {.placement = on_device});
    const CallCounter opens("cuIpcOpenMemHandle");
    const CallCounter copies("cuMemcpyAsync");
    const CallCounter kernels("cuLaunchKernel");
    MPI_Win_fence(0, window);
    MPI_Put(data.data(), length, MPI_INT, members.next(), 0, length, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Accumulate(data.data(), length, MPI_INT, members.next(), 0, length, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Get(data.data(), length, MPI_INT, members.next(), 0, length, MPI_INT, window);
    MPI_Win_fence(0, window);
    expect_equal({opens.calls(), stand_in().open_ipc_mappings(), copies.calls(), kernels.calls()}, {1, 1, 2, 1});
    expect_equal(data.get(), std::vector<int>(length, 2));
  }
  expect_equal(stand_in().open_ipc_mappings(), 0);
}

/// An origin with host buffers maps the target too, since its own part of the window shows which GPU it uses.
TEST(GpuStandInMapping, NeedsNothingOfItsTarget) {
  const Participants sharers(Flavour::shared);
  const Window signal(sharers, sizeof(int));
  MPI_Aint size = 0;
  int unit = 0;
  int* word = nullptr;
  MPI_Win_shared_query(signal, 0, &size, &unit, static_cast<void*>(&word));
  const std::atomic_ref<int> done(*word);

  const Participants members(Flavour::create);
  const Window window(members, sizeof(int), {.placement = on_device});
  if (members.rank == 0) {
    await([&] { return done == members.size - 1; }, "progress on a device window");
  } else {
    for (const Placement placement : {on_host, on_device}) {
      Array<int> one({1}, placement);
      MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
      MPI_Accumulate(one.data(), 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
      MPI_Win_unlock(0, window);
    }
    ++done;
  }
  window.settle();
  if (members.rank == 0) expect_equal(window.load<int>(), 2 * (members.size - 1));
}

TEST(GpuStandInMapping, AHostBufferCostsOneQueryAndNoneIfThatIsAsserted) {
  const Participants members(Flavour::allocate);
  const Hints host_only({{"mpi_assert_memory_alloc_kinds", "system,mpi"}});
  for (const bool asserted : {false, true}) {
    const Window window(members, sizeof(int), {.info = asserted ? MPI_Info(host_only) : MPI_INFO_NULL});
    const int value = 1;
    const CallCounter all(nullptr);
    MPI_Win_fence(0, window);
    MPI_Put(&value, 1, MPI_INT, members.next(), 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    expect_equal({all.calls(), window.load<int>()}, {asserted ? 0 : 1, 1});
  }
}

}  // namespace
}  // namespace mpi_test
