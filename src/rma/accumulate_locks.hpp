// What makes the accumulates on one rank's region atomic, whichever processes apply them. It lies in the shared heap.
//
// The region is divided into stripes, which take turns to use a few spinlocks. An accumulate holds the spinlocks of all
// the stripes that it touches, so those on distant parts of the region run in parallel.
//
// Atomic instructions are not atomic with respect to vector loops or to copies by the kernel. So a region uses them
// either for every aligned element of up to 8 bytes, however long its accumulate is, or for none.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>

#include "rma/spinlock.hpp"
#include "rma/wire.hpp"

namespace starling::rma {

class AccumulateLocks {
 public:
  /// `granularity` is the window's hint in bytes, or 0. `mappable` says that the region is in the shared heap.
  AccumulateLocks(std::size_t granularity, bool mappable)
      : stripe_bits_(static_cast<int>(std::bit_width(
            std::clamp(granularity == 0 ? usual_stripe : granularity, shortest_stripe, longest_stripe) - 1))),
        uses_atomic_instructions_(mappable && asks_for_atomics(granularity)) {}

  static bool asks_for_atomics(std::size_t granularity) {
    return granularity > 0 && granularity <= sizeof(std::uint64_t);
  }

  [[nodiscard]] bool uses_atomic_instructions() const { return uses_atomic_instructions_; }

  /// Holds the spinlocks for a nonempty range. Every process takes them in the same order. Those of a dead process
  /// are taken over, and its last accumulate may have been applied in part.
  class [[nodiscard]] Guard {
   public:
    [[gnu::always_inline]] Guard(AccumulateLocks& locks, WindowRange range)
        : locks_(locks), held_(locks.covering(range)) {
      for (unsigned rest = held_; rest != 0; rest &= rest - 1) locks_.lines_[std::countr_zero(rest)].spinlock.lock();
    }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    [[gnu::always_inline]] ~Guard() {
      for (unsigned rest = held_; rest != 0; rest &= rest - 1) locks_.lines_[std::countr_zero(rest)].spinlock.unlock();
    }

   private:
    AccumulateLocks& locks_;
    unsigned held_;
  };

 private:
  /// A bit for each spinlock.
  using Set = std::uint16_t;
  static constexpr int count = std::numeric_limits<Set>::digits;

  /// In bytes. With this size, taking the spinlocks is a small part of a long accumulate (rma/accumulate-64KiB).
  static constexpr std::size_t usual_stripe = 4096;
  /// Origins that update one cache line contend for it anyway.
  static constexpr std::size_t shortest_stripe = 64;
  static constexpr std::size_t longest_stripe = std::size_t{1} << 62;

  struct alignas(64) Line {
    Spinlock spinlock;
  };

  [[nodiscard]] Set covering(WindowRange range) const {
    const Bytes first = range.offset >> stripe_bits_;
    const Bytes more = std::min<Bytes>(((range.offset + range.size - 1) >> stripe_bits_) - first, count - 1);
    return std::rotl(static_cast<Set>((2U << more) - 1), static_cast<int>(first & (count - 1)));
  }

  const int stripe_bits_;
  const bool uses_atomic_instructions_;
  std::array<Line, count> lines_;
};

}  // namespace starling::rma
