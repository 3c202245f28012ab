// MPI among the things that a program does with its GPU: freeing memory, resetting, threads, contexts and streams.
#include <array>

#include "collective/call.hpp"
#include "cuda_driver.hpp"
#include "placed.hpp"
#include "threads/threads.hpp"

namespace mpi_test {
namespace {

using cuda_driver::address_of;
using cuda_driver::driver;

cuda_driver::ContextHandle current_context() {
  cuda_driver::ContextHandle context = nullptr;
  driver().ctx_get_current(&context);
  return context;
}

/// Uses IPC, staging, a datatype's table on the device, scratch memory and both kinds of kernel.
void use_every_resource(const Layout& gapped, int round) {
  for (const int size : message_sizes) {
    Memory data = bytes_in(on_device, size);
    Memory on_gpu = bytes_in(on_device, size);
    Memory in_heap = bytes_in(on_host, size);
    pass_round(data, on_gpu, size, round);
    pass_round(data, in_heap, size, round);
  }
  Memory data({{gapped, 1}}, 0, on_device);
  Memory receive_buffer({{gapped, 1}}, 0, on_device);
  pass_round(data, receive_buffer, gapped.size(), round);
  LongSum(on_device).check(round);
}

TEST(GpuMemory, MayBeFreedAndItsAddressUsedAgainBetweenMessages) {
  Random shared = shared_random();
  Random own = own_random();
  std::vector<const void*> addresses;
  int reused = 0;
  for (int round = 0; round < 40; ++round) {
    // A real driver takes the smaller of these from blocks that it shares among allocations.
    const int size = shared.pick(std::vector{20'000, 20'000, 300'000, 2'200'000});
    Memory data = bytes_in(on_device, size);
    Memory receive_buffer = bytes_in(own.one_in(4) ? on_host : on_device, size);
    pass_round(data, receive_buffer, size, round);
    reused += std::ranges::count(addresses, data.address()) > 0;
    addresses.push_back(data.address());
  }
  expect(reused > 0);
}

TEST(GpuMemory, CannotShareADatatypeWithTheHosts) {
  Array<int> on_gpu({1, 2, 3}, on_device);
  int in_heap = 4;
  const auto pack_from = [](std::array<const int*, 2> places, std::vector<int>& packed) {
    std::array<MPI_Aint, 2> addresses{};
    for (int part = 0; part < 2; ++part) MPI_Get_address(places[part], &addresses[part]);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Datatype both;
    MPI_Type_create_hindexed_block(2, 1, addresses.data(), MPI_INT, &both);
    MPI_Type_commit(&both);
    int position = 0;
    int error_class = MPI_SUCCESS;
    MPI_Error_class(MPI_Pack(MPI_BOTTOM, 1, both, packed.data(), 2 * sizeof(int), &position, comm), &error_class);
    MPI_Type_free(&both);
    MPI_Comm_free(&comm);
    return error_class;
  };
  std::vector<int> packed(2);
  expect_equal(pack_from({on_gpu.data(), &in_heap}, packed), MPI_ERR_BUFFER);
  expect_equal(pack_from({on_gpu.data() + 2, on_gpu.data()}, packed), MPI_SUCCESS);
  expect_equal(packed, {3, 1});
}

TEST(GpuContext, MayBeResetBetweenMessages) {
  Random own = own_random();
  const Layout survivor = Layout::gapped(MPI_INT, 10'001, own);
  for (int round = 0; round < world_size() + 2; ++round) {
    use_every_resource(survivor, round);
    // Each rank resets alone, while the others keep their mappings of its memory, and then all do.
    if (round == world_rank() || round >= world_size()) reset_gpu(0);
  }
}

TEST(GpuContext, ThatIsCurrentStaysSo) {
  Random own = own_random();
  const Layout gapped = Layout::gapped(MPI_INT, 10'001, own);
  use_every_resource(gapped, 0);
  expect_equal(current_context(), nullptr);

  const CurrentGpu last(gpu_count() - 1);
  const cuda_driver::ContextHandle chosen = current_context();
  use_every_resource(gapped, 1);
  expect_equal(current_context(), chosen);
}

TEST(GpuContext, NeedNotBeThePrimaryOne) {
  constexpr int size = 300'000;
  Memory primary = bytes_in(on_device, size);
  for (int round = 0; round < 2; ++round) {
    cuda_driver::DeviceHandle device = 0;
    cuda_driver::ContextHandle context = nullptr;
    cuda_driver::DevicePointer address = 0;
    driver().device_get(&device, 0);
    driver().ctx_create(&context, nullptr, 0, device);
    driver().mem_alloc(&address, size);
    driver().ctx_pop_current(&context);
    void* const in_own_context = reinterpret_cast<void*>(address);

    primary.write(pattern(size, world_rank(), round));
    MPI_Sendrecv(BUFFER(primary), next_rank(), 0, in_own_context, size, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    primary.write(Bytes(size));
    MPI_Sendrecv(in_own_context, size, MPI_BYTE, previous_rank(), 0, BUFFER(primary), next_rank(), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    primary.verify(pattern(size, world_rank(), round));
    driver().ctx_destroy(context);
  }
}

TEST(GpuThreads, NeedNoCurrentContext) {
  gpu_count();
  in_threads_with_comms([](int thread, MPI_Comm comm) {
    constexpr MemoryKind kinds[thread_count] = {MemoryKind::device, MemoryKind::managed, MemoryKind::pool,
                                                MemoryKind::virtual_range};
    for (const int size : message_sizes) {
      Memory data = bytes_in({kinds[thread]}, size);
      Memory receive_buffer = bytes_in({kinds[thread]}, size);
      pass_round(data, receive_buffer, size, thread, comm);
    }
    LongSum({kinds[thread]}).check(thread, comm);
    expect_equal(current_context(), nullptr);
  });
}

TEST(GpuThreads, RunRandomCollectivesAtOnce) {
  in_threads_with_comms([](int thread, MPI_Comm comm) {
    Random shared = shared_random().branch(thread);
    seed_placements(shared.split());
    for (int round = 0; round < 40; ++round) {
      const auto call = any_call(Roster(comm), shared.one_in(4) ? 600'000 : 30'000, shared);
      call->fill(0);
      finish(call->make({shared.one_in(2) ? Timing::blocking : Timing::nonblocking}));
      call->verify(0);
    }
  });
}

// This stream waits for no other, so it would see old bytes if MPI had left a copy or a kernel unfinished.
TEST(GpuStreams, SeeACompletedReceive) {
  const CurrentGpu current(0);
  cuda_driver::StreamHandle stream = nullptr;
  driver().stream_create(&stream, cuda_driver::stream_non_blocking);
  Random own = own_random();
  for (const int size : message_sizes) {
    for (const Placement source : {on_host, on_device, Placement{MemoryKind::pool}}) {
      for (const Layout& layout : {Layout::contiguous(MPI_INT, size / 4), Layout::gapped(MPI_INT, size / 4, own)}) {
        Memory data({{layout, 1}}, 0, source);
        data.write(pattern(size, world_rank()));
        Storage receive_buffer(Bytes(size), on_device);
        Storage seen(Bytes(size), {MemoryKind::pinned});
        MPI_Request send;
        MPI_Isend(BUFFER(data), next_rank(), 0, MPI_COMM_WORLD, &send);
        MPI_Recv(receive_buffer.data(), size / 4, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        driver().memcpy_async(address_of(seen.data()), address_of(receive_buffer.data()), size, stream);
        driver().stream_synchronize(stream);
        expect(Bytes(seen.data(), seen.data() + size) == pattern(size, previous_rank()));
        finish(send);
      }
    }
  }
  driver().stream_destroy(stream);
}

}  // namespace
}  // namespace mpi_test
