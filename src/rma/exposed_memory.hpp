// The bytes of this process that one window lets others reach: a single range, or whatever is attached to a dynamic
// window. Every access is checked against them before it touches anything. The attachments are a sorted table in the
// shared heap, so that on-node origins can check their own accesses.
#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <type_traits>

#include "base/lock.hpp"
#include "job/failures.hpp"
#include "rma/wire.hpp"
#include "transport/shm/heap.hpp"

namespace starling::gpu {
class Device;
}

namespace starling::rma {

/// Where some bytes are. If they are in several places, the last of those counts.
enum class Place : std::uint8_t { host, device, outside };

/// A view of what is exposed. Its functions accept any values, including ones that would overflow.
struct ExposedRanges {
  /// Both ends are offsets from the window's base.
  struct Range {
    Bytes start = 0;
    Bytes end = 0;
    gpu::Device* device = nullptr;  ///< Only the window's own process may follow this pointer.
  };

  /// The range in which these bytes start, or null unless all are exposed. Ranges that touch count as one, if they are
  /// in the memory of the same device or of the host.
  [[nodiscard]] const Range* find(WindowRange bytes) const {
    return bytes.size > 0 ? find(bytes.offset, Wide{bytes.offset} + bytes.size) : nullptr;
  }

  /// Calls `visit(iovec, device)` in order for each iovec, or for each of its runs if those lie in different ranges.
  /// Returns false as soon as one is not exposed.
  bool for_each_part(std::span<const StridedIovec> iovecs, auto visit) const {
    for (const StridedIovec& iovec : iovecs) {
      if (iovec.size() == 0) return false;
      const Wide first = iovec.offset;
      const Wide last = first + Wide{iovec.stride} * (iovec.count - 1);
      if (const Range* range = find(std::min(first, last), std::max(first, last) + iovec.length)) {
        visit(iovec, range->device);
        continue;
      }
      for (Wide run = 0; run < iovec.count; ++run) {
        const Wide start = first + run * iovec.stride;
        const Range* range = find(start, start + iovec.length);
        if (!range) return false;
        visit(StridedIovec{static_cast<Bytes>(start), 0, iovec.length, 1}, range->device);
      }
    }
    return true;
  }

  [[nodiscard]] Place place_of(std::span<const StridedIovec> iovecs) const;

  std::span<const Range> table;  ///< These are sorted, not empty, and do not overlap.
  Range last_detached{};         ///< The detached range that stays accessible.

 private:
  using Wide = __int128_t;

  [[nodiscard]] const Range* find(Wide start, Wide end) const;
};

/// Tells other processes where the table is. It is a sequence lock with one writer, so readers store nothing.
class alignas(64) PublishedAttachments {
 public:
  /// Returns `test(ranges)` for a consistent view, or nullopt if `map(address, size)` cannot translate the table's
  /// address, or if the writer has died during a change. The test may first be given inconsistent views. Reading them
  /// is safe, since the heap is never unmapped.
  template <typename Test>
  std::optional<std::invoke_result_t<Test, ExposedRanges>> check(job::Process writer, auto map, Test test) const {
    for (;; ::sched_yield()) {
      const std::uint64_t version = version_.load(std::memory_order_acquire);
      ExposedRanges ranges = ranges_;
      if (version % 2 == 1 && job::has_ended(writer)) return std::nullopt;
      if (version % 2 == 1 || !is_current(version)) continue;
      if (!ranges.table.empty()) {
        const std::byte* table = map(reinterpret_cast<std::uintptr_t>(ranges.table.data()), ranges.table.size_bytes());
        if (!table) return std::nullopt;
        ranges.table = {reinterpret_cast<const ExposedRanges::Range*>(table), ranges.table.size()};
      }
      if (const auto result = test(ranges); is_current(version)) return result;
    }
  }

 private:
  friend class ExposedMemory;

  [[nodiscard]] bool is_current(std::uint64_t version) const {
    std::atomic_thread_fence(std::memory_order_acquire);  // The reads of the table come before the second look.
    return version_.load(std::memory_order_relaxed) == version;
  }

  std::atomic<std::uint64_t> version_ = 0;  ///< Odd while the ranges are changing.
  ExposedRanges ranges_;                    ///< The table's address is the writer's.
};

class ExposedMemory {
 public:
  /// A dynamic window has no size.
  ExposedMemory(Bytes size, PublishedAttachments& published, gpu::Device* device = nullptr);

  /// `attach` throws an Error of class rma_attach if the range overlaps another, and `detach` if no range starts there.
  void attach(const void* address, Bytes size, gpu::Device* device = nullptr);
  /// With `stays_accessible`, origins can still reach the range until the next one is detached.
  void detach(const void* address, bool stays_accessible = false);

  /// Returns `test(ranges)`.
  auto check(auto test) const {
    const base::Lock lock(mutex_);
    return test(published_.ranges_);
  }

 private:
  using Range = ExposedRanges::Range;

  [[nodiscard]] std::span<Range> table() const;
  void publish(auto change);

  Range whole_;  ///< The only range of a window that is not dynamic.

  mutable std::mutex mutex_;  ///< Guards what follows against this process's threads.
  PublishedAttachments& published_;
  std::unique_ptr<transport::shm::HeapBlock> block_;
  std::size_t capacity_ = 0;  ///< The ranges that fit in the block.
  std::multiset<Bytes> empty_ranges_;
};

}  // namespace starling::rma
