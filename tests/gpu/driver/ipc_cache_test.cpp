#include "gpu/ipc_cache.hpp"

#include "units.hpp"

namespace starling::datatype {
namespace {

/// A real driver shares smaller allocations in blocks of this size.
constexpr std::size_t block_size = 2 * mebibyte;

using Mapping = std::shared_ptr<const gpu::IpcMapping>;

class IpcCaching : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    cache = std::make_unique<gpu::IpcCache>(current_device().context());
  }

  Mapping map(const MemoryOwner::Shared& shared, int owner_number = 1) const {
    return cache->map(owner_number, {{shared.id, shared.address, shared.size}, {}, shared.handle.bytes});
  }

  /// Maps the memory, and reads its last byte. The result is -1 if it cannot be mapped.
  [[nodiscard]] int last_byte(const MemoryOwner::Shared& shared, int owner_number = 1) const {
    const Mapping mapping = map(shared, owner_number);
    return mapping ? std::to_integer<int>(read_memory(mapping->translate(shared.address + shared.size - 1), 1)[0]) : -1;
  }

  MemoryOwner owner;
  std::unique_ptr<gpu::IpcCache> cache;
};

TEST_F(IpcCaching, DroppingTheCachesClosesMappingsAndFreesScratch) {
  SKIP_WITHOUT_STAND_IN();
  const MemoryOwner::Shared shared = owner.allocate(block_size, 1);
  gpu::Device& device = current_device();
  EXPECT_TRUE(device.ipc().map(1, {{shared.id, shared.address, shared.size}, {}, shared.handle.bytes}));
  const std::uintptr_t scratch = gpu::MemoryBlock(device.memory(), 1).address();
  EXPECT_EQ(cuda().open_ipc_mappings(), 1);
  EXPECT_TRUE(is_allocated(scratch));
  gpu::drop_caches();
  EXPECT_EQ(cuda().open_ipc_mappings(), 0);
  EXPECT_FALSE(is_allocated(scratch));
}

TEST_F(IpcCaching, OnlyARangeWithinPlainDeviceMemoryHasAHandle) {
  const GpuMemory memory(block_size);
  const std::optional handle = cache->handle_of(memory.address() + 8, block_size - 8);
  ASSERT_TRUE(handle);
  const gpu::Allocation allocation = handle.value_or(gpu::IpcHandle()).allocation;
  EXPECT_EQ(allocation.address, memory.address());
  EXPECT_EQ(allocation.size, block_size);
  EXPECT_FALSE(cache->handle_of(memory.address() + 8, block_size - 7));
  for (const Kind kind : {Kind::managed, Kind::pool, Kind::mapped}) {
    EXPECT_FALSE(cache->handle_of(GpuMemory(8, kind).address(), 8)) << static_cast<int>(kind);
  }
}

TEST_F(IpcCaching, AReusedAddressGetsANewHandle) {
  const auto new_handle = [&] {
    return cache->handle_of(GpuMemory(block_size).address(), 1).value_or(gpu::IpcHandle());
  };
  const gpu::IpcHandle first = new_handle();
  const gpu::IpcHandle second = new_handle();
  EXPECT_NE(first.allocation.id, second.allocation.id);
  EXPECT_NE(first.bytes, second.bytes);
}

TEST_F(IpcCaching, HandlesAreCachedWithinABound) {
  SKIP_WITHOUT_STAND_IN();
  const GpuMemory memory(8);
  {
    const InjectedFailure failure("cuIpcGetMemHandle", Result::map_failed);
    EXPECT_FALSE(cache->handle_of(memory.address(), 8));
  }
  const CallCounter counter("cuIpcGetMemHandle");
  EXPECT_TRUE(cache->handle_of(memory.address(), 8) && cache->handle_of(memory.address() + 1, 1));
  EXPECT_EQ(counter.calls(), 1);
  for (int other = 0; other < 1024; ++other) ASSERT_TRUE(cache->handle_of(GpuMemory(8).address(), 8));
  EXPECT_TRUE(cache->handle_of(memory.address(), 8));
  EXPECT_EQ(counter.calls(), 1026);
}

TEST_F(IpcCaching, AMappingIsReusedAndWritesReachTheOwner) {
  const MemoryOwner::Shared shared = owner.allocate(block_size, 1);
  const std::weak_ptr mapping = map(shared);
  ASSERT_FALSE(mapping.expired());
  EXPECT_EQ(map(shared), mapping.lock());
  const std::uintptr_t address = mapping.lock()->translate(shared.address);
  unpack(filled(1, 2), Buffer::of_bytes(address, 1, &current_device()), 0);
  EXPECT_EQ(owner.first_byte(shared), 2);
  cache.reset();
  EXPECT_FALSE(is_allocated(address));
}

TEST_F(IpcCaching, SmallAllocationsAndOtherOwnersStayApart) {
  const MemoryOwner other(cuda().gpu_count() - 1);
  int peers = 1;
  if (cuda().gpu_count() > 1) cuda().device_can_access_peer(&peers, 0, cuda().gpu_count() - 1);
  for (int value = 1; value < 5; ++value) {
    EXPECT_EQ(last_byte(owner.allocate(1000, value), 1), value);
    EXPECT_EQ(last_byte(other.allocate(1000, 10 + value), 2), peers != 0 ? 10 + value : -1);
  }
  cache.reset();
}

TEST_F(IpcCaching, AReusedAddressIsMappedAnew) {
  for (int value = 1; value < 9; ++value) {
    const MemoryOwner::Shared shared = owner.allocate(value < 5 ? 1000 : block_size, value);
    EXPECT_EQ(last_byte(shared), value);
    owner.free(shared);
  }
}

TEST_F(IpcCaching, MappingsThatANewAllocationOverlapsAreClosed) {
  SKIP_WITHOUT_STAND_IN();
  const MemoryOwner::Shared whole = owner.allocate(3 * 4096, 1);
  const std::weak_ptr stale = map(whole);
  owner.free(whole);
  const std::array parts{owner.allocate(4096, 2), owner.allocate(4096, 3)};
  EXPECT_EQ(last_byte(parts[1]), 3);
  EXPECT_TRUE(stale.expired());
  EXPECT_EQ(last_byte(parts[0]), 2);
  EXPECT_EQ(cuda().open_ipc_mappings(), 2);
  owner.free(parts[1]);
  owner.free(parts[0]);
  EXPECT_EQ(last_byte(owner.allocate(3 * 4096, 4)), 4);
  EXPECT_EQ(cuda().open_ipc_mappings(), 1);
}

TEST_F(IpcCaching, TheLeastRecentlyUsedMappingGoesButNotWhileItIsInUse) {
  constexpr std::size_t half = ipc_cache_size * mebibyte / 2;
  const std::array shared{owner.allocate(half, 1), owner.allocate(half, 2), owner.allocate(half, 3)};
  const Mapping in_use = map(shared[0]);
  const std::weak_ptr second = map(shared[1]);
  EXPECT_EQ(map(shared[0]), in_use);
  EXPECT_EQ(last_byte(shared[2]), 3);
  EXPECT_TRUE(second.expired());

  EXPECT_EQ(last_byte(shared[1]), 2);
  EXPECT_EQ(in_use.use_count(), 1);
  EXPECT_EQ(last_byte(shared[0]), 1);
  cache.reset();
  EXPECT_EQ(read_memory(in_use->translate(shared[0].address), 1), filled(1, 1));
}

TEST_F(IpcCaching, TheNumberOfMappingsHasABound) {
  SKIP_WITHOUT_STAND_IN();
  for (int count = 0; count < 1030; ++count) ASSERT_TRUE(map(owner.allocate(1, 1)));
  EXPECT_EQ(cuda().open_ipc_mappings(), 1024);
}

TEST_F(IpcCaching, AnAllocationThatIsLargerThanTheCacheIsMappedOnlyForOneUse) {
  const std::weak_ptr small = map(owner.allocate(block_size, 1));
  const MemoryOwner::Shared huge = owner.allocate(ipc_cache_size * mebibyte + block_size, 2);
  EXPECT_FALSE(cache->is_worth_mapping({huge.id, huge.address, huge.size}, 1000));
  EXPECT_TRUE(cache->is_worth_mapping({huge.id, huge.address, huge.size}, mebibyte));
  EXPECT_EQ(last_byte(huge), 2);
  EXPECT_EQ(map(huge).use_count(), 1);
  EXPECT_FALSE(small.expired());
}

TEST_F(IpcCaching, AFailureToMapIsRememberedAndEvictsNothing) {
  SKIP_WITHOUT_STAND_IN();
  const std::weak_ptr earlier = map(owner.allocate(block_size, 1));
  const MemoryOwner::Shared shared = owner.allocate(ipc_cache_size * mebibyte, 1);
  const CallCounter opens("cuIpcOpenMemHandle");
  const InjectedFailure failure("cuIpcOpenMemHandle", Result::peer_access_unsupported);
  EXPECT_FALSE(map(shared) || map(shared));
  EXPECT_EQ(opens.calls(), 1);
  EXPECT_FALSE(earlier.expired());
  owner.free(shared);
  EXPECT_EQ(last_byte(owner.allocate(block_size, 2)), 2);
}

TEST_F(IpcCaching, AMappingOfAResetContextDoesNotCloseItsSuccessor) {
  const MemoryOwner::Shared shared = owner.allocate(block_size, 1);
  ASSERT_TRUE(map(shared));
  reset_gpu();
  std::unique_ptr old = std::exchange(cache, std::make_unique<gpu::IpcCache>(current_device().context()));
  EXPECT_EQ(last_byte(shared), 1);
  old.reset();
  EXPECT_EQ(last_byte(shared), 1);
}

}  // namespace
}  // namespace starling::datatype
