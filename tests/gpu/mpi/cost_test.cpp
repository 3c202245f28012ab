// What buffers cost in calls of the driver, which shows that the fast paths are taken.
#include <cstdlib>

#include "placed.hpp"
#include "stand_in.hpp"

namespace mpi_test {
namespace {

constexpr int long_message = 1 << 20;

/// The calls that move data or share it, from now on.
struct DataCalls {
  /// Copies, kernels, handles that were made, and handles that were opened.
  [[nodiscard]] std::vector<int> counts() const {
    return {copies.calls(), kernels.calls(), exports.calls(), imports.calls()};
  }

  CallCounter copies{"cuMemcpyAsync"};
  CallCounter kernels{"cuLaunchKernel"};
  CallCounter exports{"cuIpcGetMemHandle"};
  CallCounter imports{"cuIpcOpenMemHandle"};
};

/// Passes a message round the ring, so the calls are those of one send and one receive.
std::vector<int> calls_for_message(Memory& data, Memory& receive_buffer, int key) {
  data.write(pattern(long_message, world_rank(), key));
  const DataCalls calls;
  MPI_Sendrecv(BUFFER(data), next_rank(), 0, BUFFER(receive_buffer), previous_rank(), 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  const std::vector<int> counts = calls.counts();
  receive_buffer.verify(pattern(long_message, previous_rank(), key));
  return counts;
}

Memory evenly_spaced(int run) {
  MPI_Datatype bytes;
  MPI_Datatype spaced;
  MPI_Type_contiguous(run, MPI_BYTE, &bytes);
  MPI_Type_create_resized(bytes, 0, 2 * run, &spaced);
  MPI_Type_free(&bytes);
  return Memory({{Layout(spaced, {{0, run}}, 2 * run), long_message / run}}, 0, on_device);
}

/// The same bytes, as one element of a vector.
Memory one_vector(int run) {
  MPI_Datatype vector;
  MPI_Type_vector(long_message / run, run, 2 * run, MPI_BYTE, &vector);
  std::vector<Run> runs;
  for (int offset = 0; offset < 2 * long_message; offset += 2 * run) runs.push_back({offset, run});
  return Memory({{Layout(vector, std::move(runs), 2 * long_message - run), 1}}, 0, on_device);
}

class GpuStandInSharing : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() == 1 || !on_one_node() || std::getenv("STARLING_TRANSPORT")) {
      GTEST_SKIP() << "needs several ranks that share memory";
    }
  }
};

TEST_F(GpuStandInSharing, ALongMessageIsOneCopyAndItsHandleIsCached) {
  Memory data = bytes_in(on_device, long_message);
  Memory receive_buffer = bytes_in(on_device, long_message);
  expect_equal(calls_for_message(data, receive_buffer, 0), {1, 0, 1, 1});
  for (int round = 1; round < 4; ++round) expect_equal(calls_for_message(data, receive_buffer, round), {1, 0, 0, 0});
}

TEST_F(GpuStandInSharing, AStridedMessageIsOneKernel) {
  for (const int run : {16, 1024, long_message / 2}) {
    Memory data = run == 1024 ? evenly_spaced(run) : one_vector(run);
    Memory contiguous = bytes_in(on_device, long_message);
    Memory strided = one_vector(64);
    expect_equal(calls_for_message(data, contiguous, 0), {0, 1, 1, 1});
    expect_equal(calls_for_message(data, strided, 1), {0, 1, 0, 0});

    // A message that has to be staged changes nothing for the next.
    Memory in_heap = bytes_in(on_host, long_message);
    calls_for_message(data, in_heap, 2);
    expect_equal(calls_for_message(data, contiguous, 3), {0, 1, 0, 0});
  }
}

// A sender never forgets this, so the test of one kernel must come first.
TEST_F(GpuStandInSharing, ShortRunsArePackedForAReceiverThatHasAnotherGpu) {
  if (gpu_count() == 1) GTEST_SKIP() << "needs two GPUs";
  Memory data = evenly_spaced(16);
  Memory receive_buffer = bytes_in({MemoryKind::device, 1}, long_message);
  for (int round = 0; round < 2; ++round) calls_for_message(data, receive_buffer, round);
  expect_equal(calls_for_message(data, receive_buffer, 2), {1, 1, 0, 0});
}

TEST_F(GpuStandInSharing, DataThatCannotBeSharedInPlaceCostsOneMoreStepOnTheDevice) {
  Memory receive_buffer = bytes_in(on_device, long_message);
  Memory pooled = bytes_in({MemoryKind::pool}, long_message);
  calls_for_message(pooled, receive_buffer, 0);
  expect_equal(calls_for_message(pooled, receive_buffer, 1), {2, 0, 0, 0});

  const int lengths[] = {long_message / 2, long_message / 4, long_message / 4};
  const int places[] = {long_message, 0, long_message / 2};
  MPI_Datatype type;
  MPI_Type_indexed(3, lengths, places, MPI_BYTE, &type);
  const std::vector<mpi_test::Run> runs{{places[0], lengths[0]}, {places[1], lengths[1]}, {places[2], lengths[2]}};
  Memory indexed({{Layout(type, runs, places[0] + lengths[0]), 1}}, 0, on_device);
  calls_for_message(indexed, receive_buffer, 2);
  expect_equal(calls_for_message(indexed, receive_buffer, 3), {1, 1, 0, 0});
}

TEST_F(GpuStandInSharing, AMappingGoesWhenItsAddressIsUsedAgain) {
  Memory receive_buffer = bytes_in(on_device, long_message);
  const int before = stand_in().open_ipc_mappings();
  for (int round = 0; round < 10; ++round) {
    Memory data = bytes_in(on_device, long_message);
    expect_equal(calls_for_message(data, receive_buffer, round), {1, 0, 1, 1});
    expect(stand_in().open_ipc_mappings() <= before + 1);
  }
}

// A communicator gets its shared-memory segment at its sixteenth call. The segment works on the host, so the ranks
// leave it again as soon as they have learnt that long data is on a GPU.
TEST_F(GpuStandInSharing, ALongAllreduceUsesKernelsBeforeAndAfterItsCommunicatorHasASegment) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  LongSum sum(on_device);
  int calls_without_kernels = 0;
  for (int round = 0; round < 24; ++round) {
    const CallCounter kernels("cuLaunchKernel");
    sum.check(round, comm);
    calls_without_kernels += sum_over_ranks(kernels.calls()) == 0;
  }
  expect(calls_without_kernels <= 1);
  MPI_Comm_free(&comm);
}

/// Each of these calls has two buffers. The v form's have a block for every rank.
std::vector<int> calls_for_host_buffers(MPI_Comm comm, Placement placement) {
  constexpr int block = 10'000;
  Array data(std::vector(block * world_size(), 1), placement);
  Array result(std::vector(block * world_size(), 0), placement);
  const std::vector counts(world_size(), block);
  std::vector<int> places(world_size());
  for (int rank = 0; rank < world_size(); ++rank) places[rank] = rank * block;

  std::vector<int> calls;
  const auto count = [&](const auto& call) {
    const CallCounter all(nullptr);
    call();
    calls.push_back(all.calls());
  };
  for (const int length : {1, block}) {
    count([&] {
      MPI_Sendrecv(data.data(), length, MPI_INT, next_rank(), 0, result.data(), length, MPI_INT, previous_rank(), 0,
                   comm, MPI_STATUS_IGNORE);
    });
  }
  count([&] {
    MPI_Alltoallv(data.data(), counts.data(), places.data(), MPI_INT, result.data(), counts.data(), places.data(),
                  MPI_INT, comm);
  });
  count([&] { MPI_Allreduce(data.data(), result.data(), block, MPI_INT, MPI_SUM, comm); });
  expect_equal(result.get(0, block), std::vector(block, world_size()));
  return calls;
}

TEST(GpuStandInHostBuffers, CostOneQueryEach) {
  const Memory in_use = bytes_in(on_device, 1);
  for (const MemoryKind kind : {MemoryKind::system, MemoryKind::pinned}) {
    expect_equal(calls_for_host_buffers(MPI_COMM_WORLD, {kind}), {2, 2, 2, 2});
  }
}

TEST(GpuStandInHostBuffers, CostNothingIfTheAssertedKindsRuleDevicesOut) {
  const Memory in_use = bytes_in(on_device, 1);
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "system");
  MPI_Comm comm;
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
  MPI_Info_free(&info);
  expect_equal(calls_for_host_buffers(comm, on_host), {0, 0, 0, 0});
  MPI_Comm_free(&comm);
}

TEST(GpuStandInContexts, NoneIsMadeByMpi) {
  const int at_first = stand_in().contexts_made();
  LongSum(on_host).check(0);
  expect_equal(stand_in().contexts_made(), at_first);

  const CurrentGpu own(0);
  const int with_own = stand_in().contexts_made();
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::managed, MemoryKind::pool, MemoryKind::virtual_range}) {
    for (const int size : message_sizes) {
      Memory data = bytes_in({kind}, size);
      Memory receive_buffer = bytes_in({kind}, size);
      pass_round(data, receive_buffer, size, 0);
    }
    LongSum({kind}).check(1);
  }
  expect_equal(stand_in().contexts_made(), with_own);
}

/// With more peers than a rank keeps streams for, it stages some of their messages a fragment at a time.
TEST(GpuStandInStaging, PinnedMemoryHasABoundHoweverManyPeersThereAre) {
  constexpr int size = 600'000;
  const int peers = world_rank() == 0 ? world_size() - 1 : 1;
  std::vector<Memory> data;
  std::vector<Memory> received;
  for (int peer = 0; peer < peers; ++peer) {
    data.push_back(bytes_in(world_rank() == 0 ? on_device : on_host, size));
    data.back().write(pattern(size, world_rank(), 0));
    received.push_back(bytes_in(world_rank() == 0 ? on_device : on_host, size));
  }
  const CallCounter pinned("cuMemHostAlloc");
  MPI_Barrier(MPI_COMM_WORLD);
  const auto rank_of = [](int peer) { return world_rank() == 0 ? peer + 1 : 0; };
  std::vector<MPI_Request> requests;
  for (int peer = 0; peer < peers; ++peer) {
    MPI_Irecv(BUFFER(received[peer]), rank_of(peer), 0, MPI_COMM_WORLD, &requests.emplace_back());
    MPI_Isend(BUFFER(data[peer]), rank_of(peer), 0, MPI_COMM_WORLD, &requests.emplace_back());
  }
  MPI_Waitall(2 * peers, requests.data(), MPI_STATUSES_IGNORE);
  for (int peer = 0; peer < peers; ++peer) received[peer].verify(pattern(size, rank_of(peer), 0));
  expect(pinned.calls() <= 100);
}

}  // namespace
}  // namespace mpi_test
