// The other GPU tests prove something only as far as the stand-in is strict. These check that it is.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "support.hpp"

namespace gpu_test {
namespace {

using namespace cuda_driver;
using Kind = GpuMemory::Kind;
using StandIn = GpuTest;

StreamHandle new_stream(unsigned flags = stream_non_blocking) {
  StreamHandle stream = nullptr;
  cuda().stream_create(&stream, flags);
  return stream;
}

/// Looks at device memory without waiting for anything.
int peek(const GpuMemory& memory) {
  return *static_cast<unsigned char*>(cuda().device_alias(memory.address(), 1, nullptr));
}

bool system_calls_can_read(DevicePointer address) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::pipe(ends.data()), 0);
  const bool can = ::write(ends[1], reinterpret_cast<void*>(address), 1) == 1;
  EXPECT_TRUE(can || errno == EFAULT);
  for (const int end : ends) ::close(end);
  return can;
}

TEST(StandInStart, CallsFailBeforeInitialisationAndWithoutAContext) {
  in_fresh_process([] {
    DevicePointer address = 0;
    int count = 0;
    EXPECT_EQ(cuda().device_get_count.attempt(&count), Result::not_initialized);
    EXPECT_EQ(cuda().pointer_get_attributes.attempt(0, nullptr, nullptr, 0), Result::not_initialized);
    cuda().init(0);
    EXPECT_FALSE(is_allocated(address_of(&count)));
    EXPECT_EQ(cuda().mem_alloc.attempt(&address, 1), Result::invalid_context);
    EXPECT_EQ(cuda().contexts_made(), 0);
    cuda().use_gpu(0);
    cuda().mem_alloc(&address, 1);
    EXPECT_EQ(cuda().contexts_made(), 1);
    std::thread([&] { EXPECT_EQ(cuda().mem_free.attempt(address), Result::invalid_context); }).join();

    const pid_t child = ::fork();
    if (child == 0) ::_exit(static_cast<int>(cuda().mem_free.attempt(address)));
    int status = 0;
    ::waitpid(child, &status, 0);
    EXPECT_EQ(WEXITSTATUS(status), static_cast<int>(Result::not_initialized));
  });
}

TEST(StandInStart, ThereMayBeNoGpu) {
  in_fresh_process([] {
    ::setenv("STAND_IN_GPUS", "0", 1);
    EXPECT_EQ(cuda().init.attempt(0), Result::no_device);
  });
}

TEST(StandInStart, MemoryRunsOut) {
  in_fresh_process([] {
    ::setenv("STAND_IN_GPU_MEMORY", "3", 1);
    cuda().use_gpu(0);
    const GpuMemory most(2 * mebibyte);
    DevicePointer address = 0;
    EXPECT_EQ(cuda().mem_alloc.attempt(&address, mebibyte + 1), Result::out_of_memory);
    EXPECT_EQ(cuda().mem_alloc.attempt(&address, mebibyte), Result::success);
  });
}

TEST(StandInStart, PeerAccessCanBeDenied) {
  in_fresh_process([] {
    ::setenv("STAND_IN_PEER_ACCESS", "no", 1);
    const MemoryOwner owner(1);
    const MemoryOwner::Shared shared = owner.allocate(100, 1);
    DevicePointer address = 0;
    cuda().use_gpu(0);
    EXPECT_EQ(cuda().ipc_open_mem_handle.attempt(&address, shared.handle, 1), Result::peer_access_unsupported);
    cuda().use_gpu(1);
    EXPECT_EQ(cuda().ipc_open_mem_handle.attempt(&address, shared.handle, 1), Result::success);
  });
}

TEST_F(StandIn, TheCpuFaultsOnDeviceMemory) {
  const GpuMemory memory(8);
  EXPECT_DEATH(*reinterpret_cast<volatile char*>(memory.address()) = 1, "");
  for (const Kind kind : {Kind::device, Kind::pool, Kind::mapped, Kind::mapped_on_host}) {
    EXPECT_FALSE(system_calls_can_read(GpuMemory(8, kind).address()));
  }
  for (const Kind kind : {Kind::managed, Kind::pinned})
    EXPECT_TRUE(system_calls_can_read(GpuMemory(8, kind).address()));
}

TEST_F(StandIn, AFreedAddressIsReusedWithGarbageAndANewId) {
  DevicePointer first = 0;
  cuda().mem_alloc(&first, 1000);
  write_memory(first, filled(1000, 0));
  const unsigned long long id = buffer_id_of(first + 999);
  cuda().mem_free(first);
  EXPECT_FALSE(is_allocated(first));
  EXPECT_EQ(cuda().mem_free.attempt(first), Result::invalid_value);
  EXPECT_DEATH(read_memory(first, 1), "is not allocated");

  const GpuMemory second(1000);
  EXPECT_EQ(second.address(), first);
  EXPECT_NE(buffer_id_of(first), id);
  EXPECT_EQ(std::ranges::count(second.contents(), std::byte{0}), 0);
}

TEST_F(StandIn, OnlyPlainDeviceMemoryHasAnIpcHandle) {
  for (const Kind kind : {Kind::device, Kind::managed, Kind::pinned, Kind::pool, Kind::mapped, Kind::mapped_on_host}) {
    const GpuMemory memory(8, kind);
    ContextHandle owner = nullptr;
    MemoryType type{};
    unsigned capable = 0;
    std::array names{PointerAttribute::context, PointerAttribute::memory_type, PointerAttribute::is_legacy_ipc_capable};
    std::array<void*, 3> values{static_cast<void*>(&owner), &type, &capable};
    cuda().pointer_get_attributes(3, names.data(), values.data(), memory.address());
    EXPECT_EQ(owner, kind < Kind::pool ? context : nullptr);
    EXPECT_EQ(type == MemoryType::host, kind == Kind::pinned || kind == Kind::mapped_on_host);
    EXPECT_EQ(capable != 0, kind == Kind::device);
    IpcMemHandle handle{};
    EXPECT_EQ(cuda().ipc_get_mem_handle.attempt(&handle, memory.address()) == Result::success, kind == Kind::device);
  }
}

TEST_F(StandIn, ACopyReadsItsSourceWhenItsStreamIsWaitedFor) {
  const GpuMemory target(filled(4, 1));
  Memory source = filled(4, 2);
  StreamHandle stream = new_stream();
  cuda().memcpy_async(target.address(), address_of(source.data()), 4, stream);
  cuda().stream_synchronize(new_stream());
  EXPECT_EQ(target.contents(), filled(4, 1));
  std::ranges::fill(source, std::byte{3});
  cuda().stream_synchronize(stream);
  EXPECT_EQ(target.contents(), filled(4, 3));

  std::ranges::fill(source, std::byte{4});
  cuda().memcpy_async(target.address(), address_of(source.data()), 4, new_stream(0));
  EXPECT_EQ(peek(target), 3);
  EXPECT_EQ(target.contents(), filled(4, 4)) << "The default stream waits for a blocking one.";
}

TEST_F(StandIn, SynchronousCallsReturnEarlyWhereTheManualLetsThem) {
  const GpuMemory target(filled(4, 1));
  cuda().memcpy(target.address(), address_of(filled(4, 2).data()), 4);
  EXPECT_EQ(peek(target), 1);
  cuda().ctx_synchronize();
  cuda().memset_d8(target.address(), 3, 4);
  EXPECT_EQ(peek(target), 2);
  const GpuMemory pinned(filled(4, 4), Kind::pinned);
  cuda().memcpy(target.address(), pinned.address(), 4);
  EXPECT_EQ(peek(target), 4);

  const unsigned yes = 1;
  cuda().pointer_set_attribute(&yes, PointerAttribute::sync_memops, target.address());
  cuda().memset_d8(target.address(), 5, 4);
  EXPECT_EQ(peek(target), 5);
}

TEST_F(StandIn, CopiesAreChecked) {
  const GpuMemory small(100);
  const GpuMemory large(200);
  StreamHandle stream = new_stream();
  EXPECT_EQ(cuda().memcpy_async.attempt(small.address(), large.address(), 101, stream), Result::invalid_value);
  EXPECT_EQ(cuda().memcpy_async.attempt(large.address(), small.address() + 1, 100, stream), Result::invalid_value);
  EXPECT_DEATH(cuda().memcpy_async(large.address(), large.address() + 9, 10, stream), "overlap");
  cuda().memcpy_async(small.address(), large.address(), 100, stream);
  EXPECT_DEATH(cuda().mem_free(large.address()), "freed while a copy");
  cuda().stream_destroy(stream);
  EXPECT_DEATH(cuda().stream_synchronize(stream), "has been destroyed");
}

TEST_F(StandIn, ACopyMaySpanTheAllocationsOfAMappedRange) {
  const GpuMemory memory(filled(4 * mebibyte, 1), Kind::mapped);
  const DevicePointer seam = memory.address() + 2 * mebibyte;
  EXPECT_NE(buffer_id_of(seam - 1), buffer_id_of(seam));
  write_memory(seam - 2, filled(4, 2));
  EXPECT_EQ(read_memory(seam, 2), filled(2, 2));
  EXPECT_EQ(cuda().device_alias(seam - 2, 4, nullptr), nullptr);
  EXPECT_EQ(cuda().memset_d8.attempt(seam, 0, 2 * mebibyte + 1), Result::invalid_value);
  const AccessDescription read_only{{}, Access::read};
  cuda().mem_set_access(seam, 2 * mebibyte, &read_only, 1);
  EXPECT_EQ(cuda().memset_d8.attempt(seam - 2, 0, 4), Result::invalid_value);
}

TEST_F(StandIn, HostMemoryIsRegisteredOnce) {
  Memory memory(100);
  cuda().mem_host_register(memory.data(), 50, 0);
  EXPECT_TRUE(is_allocated(address_of(&memory[49])));
  EXPECT_EQ(cuda().device_alias(address_of(memory.data()), 1, nullptr), nullptr);
  EXPECT_EQ(cuda().mem_host_register.attempt(&memory[49], 2, 0), Result::host_memory_already_registered);
  cuda().mem_host_unregister(memory.data());
  EXPECT_EQ(cuda().mem_host_unregister.attempt(memory.data()), Result::host_memory_not_registered);
}

TEST_F(StandIn, AResetDestroysWhatBelongsToTheContext) {
  unsigned long long old_id = 0;
  unsigned long long new_id = 0;
  DevicePointer memory = 0;
  void* pinned = nullptr;
  cuda().ctx_get_id(context, &old_id);
  cuda().mem_alloc(&memory, 8);
  cuda().mem_host_alloc(&pinned, 8, 0);
  StreamHandle stream = new_stream();
  const GpuMemory pool(filled(8, 1), Kind::pool);

  cuda().primary_ctx_reset(0);
  EXPECT_FALSE(system_calls_can_read(address_of(pinned)));
  EXPECT_EQ(cuda().ctx_synchronize.attempt(), Result::context_is_destroyed);
  EXPECT_EQ(cuda().use_gpu(0), context);
  cuda().ctx_get_id(context, &new_id);
  EXPECT_NE(new_id, old_id);
  EXPECT_FALSE(is_allocated(memory));
  EXPECT_EQ(pool.contents(), filled(8, 1));
  EXPECT_DEATH(cuda().stream_synchronize(stream), "has been destroyed");
}

TEST_F(StandIn, IpcMappingsAreCountedAndShareTheMemory) {
  const MemoryOwner owner;
  const MemoryOwner::Shared shared = owner.allocate(100, 1);
  std::array<DevicePointer, 2> addresses{};
  for (DevicePointer& address : addresses) cuda().ipc_open_mem_handle(&address, shared.handle, 1);
  EXPECT_EQ(addresses[0], addresses[1]);
  EXPECT_FALSE(system_calls_can_read(addresses[0]));
  cuda().ipc_close_mem_handle(addresses[0]);
  EXPECT_EQ(cuda().open_ipc_mappings(), 1);
  write_memory(addresses[0], filled(1, 2));
  EXPECT_EQ(owner.first_byte(shared), 2);
  cuda().ipc_close_mem_handle(addresses[0]);
  EXPECT_EQ(cuda().open_ipc_mappings(), 0);
  EXPECT_EQ(cuda().ipc_close_mem_handle.attempt(addresses[0]), Result::invalid_value);

  const GpuMemory own(8);
  IpcMemHandle handle{};
  cuda().ipc_get_mem_handle(&handle, own.address());
  EXPECT_EQ(cuda().ipc_open_mem_handle.attempt(addresses.data(), handle, 1), Result::invalid_context);
}

TEST_F(StandIn, AStaleMappingKeepsTheOldMemoryAndAStaleHandleDoesNotOpen) {
  const MemoryOwner owner;
  const std::size_t all = owner.free_memory();
  const MemoryOwner::Shared old = owner.allocate(100, 1);
  DevicePointer address = 0;
  cuda().ipc_open_mem_handle(&address, old.handle, 1);
  owner.free(old);
  EXPECT_EQ(owner.allocate(100, 2).address, old.address);
  EXPECT_EQ(read_memory(address, 100), filled(100, 1));
  EXPECT_EQ(owner.free_memory(), all - 200);
  cuda().ipc_close_mem_handle(address);
  EXPECT_EQ(owner.free_memory(), all - 100);
  EXPECT_EQ(owner.allocate(100, 3).size, 100U);
  EXPECT_EQ(cuda().ipc_open_mem_handle.attempt(&address, old.handle, 1), Result::invalid_handle);
}

TEST_F(StandIn, FailuresComeWhenTheyAreAskedFor) {
  const CallCounter counter("cuCtxSynchronize");
  for (const Repeat repeat : {Repeat::once, Repeat::from_then_on}) {
    const InjectedFailure failure("cuCtxSynchronize", Result::unknown, 2, repeat);
    EXPECT_EQ(cuda().ctx_synchronize.attempt(), Result::success);
    EXPECT_EQ(cuda().ctx_synchronize.attempt(), Result::unknown);
    EXPECT_EQ(cuda().ctx_synchronize.attempt() == Result::success, repeat == Repeat::once);
  }
  EXPECT_EQ(cuda().ctx_synchronize.attempt(), Result::success);
  EXPECT_EQ(counter.calls(), 7);
  EXPECT_EQ(cuda().call_count("cuMemAlloc"), cuda().call_count("cuMemAlloc_v2"));
  EXPECT_DEATH(cuda().call_count("cuMemAlok"), "no function cuMemAlok");
}

TEST_F(StandIn, AllocationsOfSeveralThreadsStayApart) {
  std::vector<std::jthread> threads;
  for (int thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([thread] {
      cuda().use_gpu(thread % 2);
      for (std::size_t size = 1; size < 3000; size += thread) {
        const GpuMemory memory(filled(size, thread));
        const GpuMemory other(filled(3000 - size, 0));
        ASSERT_TRUE(memory.contents() == filled(size, thread));
      }
    });
  }
}

}  // namespace
}  // namespace gpu_test
