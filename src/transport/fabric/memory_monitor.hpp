// Reports the host memory whose pages may have been replaced, by munmap, mmap, mremap, brk, madvise or fork. It hooks
// no function: the kernel reports through a userfaultfd (Linux 5.7 or later).
//
// A watched mapping is registered for write-protect faults but is never protected, so no access to it ever waits. A
// call that changes it does wait, until the monitor's thread has read the event. That thread holds the lock from before
// it reads until it has recorded the range, so whoever asks after such a call has returned learns of it. The thread
// must never wait for such a call in turn. So it allocates nothing, and nobody allocates or frees while holding the
// lock. Nothing waits once the descriptor is closed, so no other process may keep a copy of it.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/descriptor.hpp"

namespace starling::transport::fabric {

struct AddressRange {
  static AddressRange of(std::span<const std::byte> bytes) {
    const auto start = reinterpret_cast<std::uintptr_t>(bytes.data());
    return {start, start + bytes.size()};
  }

  [[nodiscard]] std::size_t size() const { return end - start; }
  [[nodiscard]] bool contains(AddressRange other) const { return start <= other.start && other.end <= end; }
  [[nodiscard]] bool overlaps(AddressRange other) const { return start < other.end && other.start < end; }

  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
};

/// One thread may call the functions at a time.
class MemoryMonitor {
 public:
  /// Null if the kernel will not have it, or if the process has one already.
  static std::unique_ptr<MemoryMonitor> start();

  MemoryMonitor(const MemoryMonitor&) = delete;
  MemoryMonitor& operator=(const MemoryMonitor&) = delete;

  /// Ends every watch, and joins the thread.
  ~MemoryMonitor();

  /// Returns false unless every later change to these pages will be reported. Any process can punch a hole in a file
  /// unseen, so that holds only for private anonymous memory, and for this process's part of the shared heap.
  bool watch(AddressRange range);

  /// Whether `take_changes` would return anything. This costs one load, and may lag.
  [[nodiscard]] bool has_changes() const { return has_changes_.load(std::memory_order_relaxed); }

  /// Whether another thread is in a call that has changed a mapping, which has yet to be reported. A third thread may
  /// have been given its addresses already. Ask this before `take_changes`.
  [[nodiscard]] bool is_changing() const;

  /// The ranges that have changed since the last call.
  std::vector<AddressRange> take_changes();

 private:
  struct Mapping {
    AddressRange range;
    bool is_private_and_anonymous;
  };

  MemoryMonitor(base::Descriptor events, AddressRange probe) : events_(std::move(events)), probe_(probe) {}

  static std::vector<Mapping> mappings_over(AddressRange range);
  static void handle_forks();
  void read_events();
  void record(AddressRange range);

  base::Descriptor events_;
  AddressRange probe_;  ///< A watched page that is never used.
  pthread_t thread_{};
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> forked_ = false;  ///< The process has forked since the changes were last taken.

  /// Whole mappings are watched, since the kernel would split a mapping that is watched in part, and mremap then fails.
  std::vector<AddressRange> watched_;

  std::mutex mutex_;  ///< Guards what follows.
  std::array<AddressRange, 64> changes_{};
  std::size_t change_count_ = 0;
  std::atomic<bool> has_changes_ = false;
};

}  // namespace starling::transport::fabric
