// Which way long messages between GPUs take over a fabric, as the stand-ins for libfabric and the driver count it.
#include <cstdlib>

#include "cuda_driver.hpp"
#include "fabric_stand_in.hpp"
#include "support/harness.hpp"
#include "support/storage.hpp"

namespace mpi_test {
namespace {

/// This is more than the imitated verbs writes at once.
constexpr int long_size = (8 << 20) + 4321;
constexpr int medium_size = 300'000;

struct Cost {
  std::int64_t written_from_device;
  std::int64_t received_on_device;
  std::int64_t sent;
  std::int64_t copies;
};

Cost cost_so_far() {
  const fabric_stand_in::Counters fabric = fabric_stand_in::counters();
  return {fabric.bytes_written_from_device, fabric.bytes_received_on_device, fabric.bytes_sent,
          cuda_driver::driver().call_count("cuMemcpyAsync")};
}

/// Each rank sends to the other, between the middles of two buffers. Returns what that cost this rank.
Cost exchange(Placement from, Placement to, int size, int key = 0) {
  constexpr int margin = 77;
  Storage source(pattern(size + 2 * margin, world_rank(), key), from);
  Bytes expected(size + 2 * margin, 0xee);
  Storage target(expected, to);
  MPI_Barrier(MPI_COMM_WORLD);
  const Cost before = cost_so_far();
  MPI_Sendrecv(source.data() + margin, size, MPI_BYTE, next_rank(), 0, target.data() + margin, size, MPI_BYTE,
               previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  const Cost after = cost_so_far();
  const Bytes theirs = pattern(size + 2 * margin, previous_rank(), key);
  std::copy_n(theirs.begin() + margin, size, expected.begin() + margin);
  expect(target.contents() == expected);
  return {after.written_from_device - before.written_from_device, after.received_on_device - before.received_on_device,
          after.sent - before.sent, after.copies - before.copies};
}

void expect_direct(const Cost& cost, int from_device, int to_device) {
  expect_equal(cost.written_from_device, from_device);
  expect_equal(cost.received_on_device, to_device);
  expect_equal(cost.copies, 0);
  expect(cost.sent < 1000);
}

void expect_staged(const Cost& cost, int size) {
  expect_equal(cost.written_from_device, 0);
  expect_equal(cost.received_on_device, 0);
  expect(cost.sent > size);
}

constexpr Placement on_host{MemoryKind::system};
constexpr Placement on_device{MemoryKind::device};

/// Many programs pick their GPU before MPI_Init, which the harness calls ahead of every test.
const bool has_context_first = [] {
  if (!std::getenv("MPI_TEST_CONTEXT_FIRST")) return false;
  cuda_driver::ContextHandle context = nullptr;
  cuda_driver::driver().init(0);
  cuda_driver::driver().primary_ctx_retain(&context, 1);
  cuda_driver::driver().ctx_set_current(context);
  return true;
}();

/// This must be the first test, since the others make contexts.
TEST(FabricContext, NoneIsMadeForTheProgram) {
  expect_direct(exchange(on_host, on_host, medium_size), 0, 0);
  expect_equal(cuda_driver::driver().contexts_made(), has_context_first ? 1 : 0);
}

TEST(DirectToDevice, NothingIsCopiedBetweenDeviceBuffers) {
  expect_direct(exchange(on_device, on_device, long_size), long_size, long_size);
  expect_direct(exchange({MemoryKind::device, 1}, on_device, medium_size), medium_size, medium_size);
  expect_direct(exchange(on_device, {MemoryKind::device, 1}, medium_size), medium_size, medium_size);
}

TEST(DirectToDevice, EitherBufferMayBeOnTheHost) {
  expect_direct(exchange(on_host, on_device, medium_size), 0, medium_size);
  expect_direct(exchange(on_device, {MemoryKind::pinned}, medium_size), medium_size, 0);
}

TEST(DirectToDevice, AnAddressMayBeFreedAndAllocatedAgain) {
  for (int round = 0; round < 4; ++round) {
    expect_direct(exchange(on_device, on_device, medium_size, round), medium_size, medium_size);
    expect_equal(fabric_stand_in::counters().open_device_regions, 2);
  }
}

TEST(DirectToDevice, FreedMemoryIsUnpinnedWithoutAnotherMessage) {
  exchange(on_device, on_device, medium_size);
  await(
      [] {
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        return fabric_stand_in::counters().open_device_regions == 0;
      },
      "the buffers to be unpinned");
}

/// The bound is 1 MiB.
TEST(BoundedOnDevice, TheCacheKeepsNoMoreThanFits) {
  constexpr int parts = 6;
  Storage source(Bytes(parts * medium_size), on_device);
  Storage target(Bytes(parts * medium_size), on_device);
  for (int offset = 0; offset < parts * medium_size; offset += medium_size) {
    MPI_Sendrecv(source.data() + offset, medium_size, MPI_BYTE, next_rank(), 0, target.data() + offset, medium_size,
                 MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  expect_equal(fabric_stand_in::counters().open_device_regions, (1 << 20) / medium_size);
}

TEST(DirectToDevice, ABufferIsRegisteredOnce) {
  Storage source(Bytes(medium_size), on_device);
  Storage target(Bytes(medium_size), on_device);
  const std::int64_t before = fabric_stand_in::counters().device_registrations;
  for (int round = 0; round < 20; ++round) {
    MPI_Sendrecv(source.data(), medium_size, MPI_BYTE, next_rank(), 0, target.data(), medium_size, MPI_BYTE,
                 previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  expect_equal(fabric_stand_in::counters().device_registrations - before, 2);
}

TEST(DirectToDevice, MemoryThatAnAdapterCannotBeGivenIsStaged) {
  for (const MemoryKind kind : {MemoryKind::pool, MemoryKind::virtual_range, MemoryKind::managed}) {
    expect_staged(exchange({kind}, on_device, medium_size), medium_size);
    expect_staged(exchange(on_device, {kind}, medium_size), medium_size);
  }
}

TEST(DirectToDevice, AFailureToPrepareMemoryOnlyMeansStaging) {
  using cuda_driver::Result;
  const auto fail_with = [](Result result) {
    cuda_driver::driver().fail_call("cuPointerSetAttribute", 1, result, cuda_driver::Repeat::from_then_on);
  };
  if (world_rank() == 0) fail_with(Result::not_supported);
  expect_staged(exchange(on_device, on_device, medium_size), medium_size);
  fail_with(Result::success);
}

TEST(StagedToDevice, WhereverADeviceBufferIs) {
  expect_staged(exchange(on_device, on_device, medium_size), medium_size);
  expect_staged(exchange(on_host, on_device, medium_size), medium_size);
  expect_staged(exchange(on_device, on_host, medium_size), medium_size);
  expect_equal(fabric_stand_in::counters().device_registrations, 0);
}

}  // namespace
}  // namespace mpi_test
