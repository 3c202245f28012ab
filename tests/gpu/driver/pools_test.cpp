#include <deque>
#include <optional>

#include "datatype/scratch.hpp"
#include "units.hpp"

namespace starling::datatype {
namespace {

using gpu::MemoryBlock;
using gpu::MemoryPool;
using gpu::StreamLease;
using Streams = GpuTest;
using Blocks = GpuTest;

TEST_F(Streams, ThePoolGrowsOnlyToTheLeasesThatOverlap) {
  gpu::StreamPool pool(current_device().context());
  const gpu::Stream* stream = nullptr;
  const std::byte* staging = nullptr;
  {
    StreamLease first(pool);
    StreamLease second(pool);
    stream = &first.stream();
    staging = first.staging().data();
    EXPECT_NE(&second.stream(), stream);
    EXPECT_NE(second.staging().data(), staging);
    EXPECT_EQ(gpu::locate(address_of(&first.staging().back())).kind, gpu::MemoryKind::pinned);
  }
  StreamLease again(pool);
  EXPECT_EQ(&again.stream(), stream);
  EXPECT_EQ(again.staging().data(), staging);
}

TEST_F(Streams, ALeaseWaitsForWorkThatWasLeftBehind) {
  const GpuMemory from(filled(8, 1));
  const GpuMemory to(filled(8, 2));
  StreamLease(current_device().streams()).stream().start_copy(from.address(), to.address(), 8);
  EXPECT_EQ(to.contents(), filled(8, 1));
}

TEST_F(Streams, AStreamThatCannotBeWaitedForIsNotLentAgain) {
  SKIP_WITHOUT_STAND_IN();
  gpu::StreamPool pool(current_device().context());
  const std::byte* staging = nullptr;
  {
    const InjectedFailure failure("cuStreamSynchronize", Result::illegal_address, 1, Repeat::from_then_on);
    StreamLease lease(pool);
    staging = lease.staging().data();
    lease.stream().start_copy(address_of(staging), address_of(staging) + 8, 8);
    EXPECT_ERROR(lease.wait(), other,
                 "cuStreamSynchronize failed: an illegal memory access was encountered (error 700)");
  }
  EXPECT_NE(StreamLease(pool).staging().data(), staging);
}

/// Takes the blocks all at once, and gives them back in the same order.
std::vector<std::uintptr_t> take_and_give_back(MemoryPool& pool, int count, std::size_t size) {
  std::deque<MemoryBlock> blocks;
  std::vector<std::uintptr_t> addresses(count);
  for (std::uintptr_t& address : addresses) address = blocks.emplace_back(pool, size).address();
  while (!blocks.empty()) blocks.pop_front();
  return addresses;
}

TEST_F(Blocks, ABlockIsReusedForASimilarSize) {
  MemoryPool pool(current_device().context());
  const std::uintptr_t address = MemoryBlock(pool, 5000).address();
  const unsigned long long id = buffer_id_of(address);
  EXPECT_NE(MemoryBlock(pool, 8193).address(), address);
  const MemoryBlock block(pool, 8192);
  EXPECT_EQ(buffer_id_of(block.address() + 8191), id);
  EXPECT_NE(MemoryBlock(pool, 8192).address(), address);
}

TEST_F(Blocks, WhatIsKeptHasBounds) {
  MemoryPool pool(current_device().context());
  const std::vector small = take_and_give_back(pool, 257, 1);
  EXPECT_FALSE(is_allocated(small[0]));
  EXPECT_TRUE(is_allocated(small[1]));

  const std::vector large = take_and_give_back(pool, 3, MemoryPool::most_kept / 2);
  EXPECT_FALSE(is_allocated(large[0]));
  EXPECT_FALSE(is_allocated(take_and_give_back(pool, 1, MemoryPool::most_kept + 1)[0]));
  EXPECT_TRUE(is_allocated(large[1]) && is_allocated(large[2]));

  EXPECT_TRUE(pool.has_room_for(MemoryPool::most_kept));
  const MemoryBlock half(pool, MemoryPool::most_kept / 2);
  EXPECT_FALSE(pool.has_room_for(MemoryPool::most_kept / 2 + 1));
}

TEST_F(Blocks, IdleBlocksAreFreedWhenMemoryRunsOut) {
  SKIP_WITHOUT_STAND_IN();
  MemoryPool pool(current_device().context());
  take_and_give_back(pool, 2, 1);
  const CallCounter frees("cuMemFree");
  const InjectedFailure failure("cuMemAlloc", Result::out_of_memory);
  const MemoryBlock block(pool, mebibyte);
  EXPECT_EQ(frees.calls(), 2);

  const InjectedFailure another("cuMemAlloc", Result::out_of_memory);
  EXPECT_ERROR(MemoryBlock(pool, 1), no_mem, "cuMemAlloc failed: out of memory");
  EXPECT_TRUE(pool.has_room_for(MemoryPool::most_kept - mebibyte));
}

TEST_F(Blocks, ScratchIsTheHostsIfTheDeviceHasNoMemory) {
  SKIP_WITHOUT_STAND_IN();
  reset_gpu();
  gpu::Device& device = current_device();
  ScratchBuffer first(100, &device);
  ScratchBuffer second(100, &device);
  EXPECT_EQ(gpu::locate(first.all().address).device, &device);
  const InjectedFailure failure("cuMemAlloc", Result::out_of_memory);
  EXPECT_EQ(second.all().device, nullptr);
  EXPECT_EQ(gpu::locate(second.all().address).kind, gpu::MemoryKind::system);
}

TEST_F(Blocks, ABlockOfAResetContextDoesNotFreeTheProgramsMemory) {
  constexpr std::size_t size = MemoryPool::most_kept + 1;
  reset_gpu();
  std::optional<MemoryBlock> block(std::in_place, current_device().memory(), size);
  reset_gpu();
  const GpuMemory successor(size);
  EXPECT_TRUE(successor.address() == block->address() || !cuda().is_stand_in());
  block.reset();
  EXPECT_TRUE(is_allocated(successor.address()));
}

}  // namespace
}  // namespace starling::datatype
