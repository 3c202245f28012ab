// Whether this process has met a fault, which is the end of another process or the revocation of a communicator.
//
// Every check for faults on a fast path is behind `has_faults`, so a job that has none pays one test of one word.
#pragma once

#include <atomic>
#include <cstdint>

namespace starling::progress {

[[gnu::visibility("hidden")]] inline constinit std::atomic<std::uint32_t> fault_counter = 0;

/// Changes whenever a fault may have ended or interrupted a request, so that a wait for many knows when to search them.
inline std::uint32_t fault_count() { return fault_counter.load(std::memory_order_acquire); }

/// Once true, this stays true. It becomes so before the fault is recorded anywhere, so a thread that reads it under a
/// lock either sees it or leaves work that the fault's handler finds under the same lock.
[[gnu::always_inline]] inline bool has_faults() {
  return __builtin_expect(fault_counter.load(std::memory_order_relaxed) != 0, false);
}

inline void count_fault() { fault_counter.fetch_add(1, std::memory_order_release); }

}  // namespace starling::progress
