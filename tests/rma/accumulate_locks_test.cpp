#include "rma/accumulate_locks.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <optional>
#include <random>

namespace starling::rma {
namespace {

/// The cache lines of the locks that differ while a range is held, which are those of the spinlocks that it takes.
std::uint32_t lines_taken(AccumulateLocks& locks, WindowRange range) {
  std::array<std::byte, sizeof locks> before;
  std::memcpy(before.data(), static_cast<void*>(&locks), sizeof locks);
  const AccumulateLocks::Guard guard(locks, range);
  std::uint32_t lines = 0;
  for (std::size_t at = 0; at < sizeof locks; ++at) {
    if (before[at] != reinterpret_cast<std::byte*>(&locks)[at]) lines |= 1U << at / 64;
  }
  return lines;
}

TEST(AccumulateLocks, RangesThatOverlapShareASpinlock) {
  std::mt19937 random(1);
  const auto any_range = [&] {
    return WindowRange{Bytes(random() % 5000), 1 + Bytes(random() % (1 << random() % 12))};
  };
  AccumulateLocks locks(64, false);
  for (int trial = 0; trial < 3000; ++trial) {
    const WindowRange range = any_range();
    const WindowRange byte_within{range.offset + Bytes(random() % range.size), 1};
    ASSERT_NE(lines_taken(locks, range) & lines_taken(locks, byte_within), 0U) << "trial " << trial;
  }
}

TEST(AccumulateLocks, NeighbouringStripesShareNone) {
  for (const Bytes stripe : {64, 1024}) {
    AccumulateLocks locks(stripe, false);
    std::uint32_t taken = 0;
    for (Bytes number = 3; number < 19; ++number) {
      const std::uint32_t lines = lines_taken(locks, {number * stripe, stripe});
      EXPECT_EQ(taken & lines, 0U);
      taken |= lines;
    }
  }
}

TEST(AccumulateLocks, OnlyMappableMemoryWithAHintUsesAtomicInstructions) {
  EXPECT_TRUE(AccumulateLocks(8, true).uses_atomic_instructions());
  EXPECT_FALSE(AccumulateLocks(8, false).uses_atomic_instructions());
  EXPECT_FALSE(AccumulateLocks(0, true).uses_atomic_instructions());
  EXPECT_FALSE(AccumulateLocks(16, true).uses_atomic_instructions());
}

TEST(AccumulateLocks, TheSpinlocksOfADeadProcessAreTakenOver) {
  constexpr int dead = 7;
  AccumulateLocks locks(64, false);
  const std::uint32_t wanted = lines_taken(locks, {0, 256});
  alignas(AccumulateLocks::Guard) std::array<std::byte, sizeof(AccumulateLocks::Guard)> never_destroyed;
  const int self = std::exchange(Spinlock::this_process, dead);
  new (never_destroyed.data()) AccumulateLocks::Guard(locks, {0, 256});
  Spinlock::this_process = self;
  Spinlock::has_ended = [](job::Process process) { return process == job::Process{dead}; };
  EXPECT_EQ(lines_taken(locks, {0, 256}), wanted);

  Spinlock claim;
  EXPECT_FALSE(claim.lock_or_take_over());
  claim.unlock();
  Spinlock::this_process = dead;
  claim.lock();
  Spinlock::this_process = self;
  EXPECT_TRUE(claim.lock_or_take_over());
  EXPECT_FALSE(claim.try_lock());
}

}  // namespace
}  // namespace starling::rma
