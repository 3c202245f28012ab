// The layout of a work queue in shared memory. See work_queue.hpp for the protocol.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "base/memory_advice.hpp"
#include "rma/region.hpp"
#include "transport/shm/bulk_writer.hpp"
#include "transport/shm/heap.hpp"
#include "transport/shm/ring.hpp"

namespace starling::rma {

/// The bytes that have been appended to a work queue since it was made.
using QueuePosition = std::uint64_t;

/// Throws an Error of class no_mem if the memory cannot be mapped.
std::byte* map_queue_memory(const transport::shm::HeapLocation& location);

/// The cells that this process has read last, of those that pass between it and one other with their work requests.
/// They serve as a link's cells do (transport/shm/cells.hpp), where data goes both ways (rma/fence-put-1MiB,
/// habits/put-get-64KiB). Any thread may use them, and no other lock is taken under theirs.
class WorkCells {
 public:
  /// In bytes. Each piece costs a few cache misses besides its data, which this size makes slight (rma/fence-put-1MiB).
  static constexpr std::size_t cell_size = 64 * 1024;

  /// The result is never destroyed.
  static WorkCells& shared_with(job::Process process);

  void keep(std::byte* cell) {
    const base::Lock lock(mutex_);
    held_.push_back(cell);
  }

  /// Returns the most recently read cell, or null.
  [[nodiscard]] std::byte* take() {
    const base::Lock lock(mutex_);
    if (held_.empty()) return nullptr;
    std::byte* cell = held_.back();
    held_.pop_back();
    return cell;
  }

 private:
  std::mutex mutex_;
  std::vector<std::byte*> held_;
};

/// One piece of an access. It starts a cache line, and is followed by its iovecs, its operand, and the place for the
/// data that it fetches. A request never wraps: one whose opcode is `ping` skips the rest of the buffer.
struct WorkRequest {
  std::uint64_t window;        ///< The window's key.
  const WindowRegion* region;  ///< Only the origin may follow this pointer.
  Bytes offset;                ///< Where the piece starts, if it has no iovecs because it is contiguous.
  std::uint32_t size;
  std::uint32_t operand_size;
  datatype::Element element;
  std::uint16_t iovec_count;
  Opcode opcode;
  std::uint8_t which;  ///< An Operator.

  // These three are in bytes, from the start of the request.
  [[nodiscard]] std::size_t operand_start() const {
    return place(sizeof(WorkRequest) + iovec_count * sizeof(StridedIovec), operand_size);
  }
  [[nodiscard]] std::size_t fetched_start() const { return place(operand_start() + operand_size, fetched_size()); }
  [[nodiscard]] std::size_t length() const { return whole_lines(fetched_start() + fetched_size()); }

  [[nodiscard]] std::byte* bytes() { return reinterpret_cast<std::byte*>(this); }
  [[nodiscard]] Piece piece() {
    return {
        opcode, size, {bytes() + operand_start(), operand_size}, fetches(opcode) ? bytes() + fetched_start() : nullptr};
  }
  [[nodiscard]] Update update() const { return {Operator{which}, element}; }

  /// The data of a long contiguous put or get goes in a cell, if whoever writes it has one (WorkCells). Its
  /// place in the queue is then unused. The location follows the request, and is empty otherwise.
  [[nodiscard]] bool may_use_cell() const {
    return size >= transport::shm::BulkWriter::shortest && iovec_count == 0 &&
           (opcode == Opcode::put || opcode == Opcode::get);
  }
  [[nodiscard]] transport::shm::HeapLocation& cell_location() {
    return *reinterpret_cast<transport::shm::HeapLocation*>(this + 1);
  }
  [[nodiscard]] std::byte* cell() {
    return may_use_cell() && cell_location() ? map_queue_memory(cell_location()) : nullptr;
  }

  /// The result for a contiguous piece refers to `storage`.
  [[nodiscard]] std::span<const StridedIovec> iovecs(StridedIovec& storage) const {
    if (iovec_count > 0) return {reinterpret_cast<const StridedIovec*>(this + 1), iovec_count};
    storage = {offset, 0, size, 1};
    return {&storage, 1};
  }

 private:
  static constexpr std::size_t line = transport::shm::cache_line;

  static std::size_t whole_lines(std::size_t bytes) { return (bytes + line - 1) & ~(line - 1); }
  /// Data that fits shares the request's first line, and any other starts a line.
  static std::size_t place(std::size_t start, std::size_t size) {
    return start + size <= line ? start : whole_lines(start);
  }
  [[nodiscard]] std::size_t fetched_size() const { return fetches(opcode) ? size : 0; }
};
static_assert(sizeof(WorkRequest) == 40);

/// A view of the circular buffer that holds the requests.
struct WorkBuffer {
  std::byte* start = nullptr;
  std::size_t capacity = 0;  ///< In bytes. It is a power of two.

  /// One system call costs far less than a fault for each page. If it fails, the faults do the same work.
  void populate() const { ::madvise(start, capacity, MADV_POPULATE_WRITE); }

  [[nodiscard]] WorkRequest& at(QueuePosition position) const {
    return *reinterpret_cast<WorkRequest*>(start + (position & (capacity - 1)));
  }
  [[nodiscard]] std::size_t bytes_to_end(QueuePosition position) const {
    return capacity - (position & (capacity - 1));
  }
  [[nodiscard]] QueuePosition after(QueuePosition position) const {
    return position + (at(position).opcode == Opcode::ping ? bytes_to_end(position) : at(position).length());
  }
};

/// The origin polls the second cache line. The first stays in the target's cache for as long as the target responds.
struct WorkQueueControl {
  /// The holder of the claim executes requests. If it dies, nobody can tell how far it came, so the rest are dropped.
  alignas(transport::shm::contention_distance) Spinlock claim;
  std::atomic<QueuePosition> next = 0;  ///< The first request that has not been executed.
  transport::shm::HeapLocation buffer;  ///< The origin changes this and the capacity only while the queue is empty.
  std::size_t capacity = 0;

  alignas(transport::shm::contention_distance) std::atomic<QueuePosition> executed = 0;  ///< A copy of `next`.
  std::atomic<std::uint64_t> frames_handled = 0;  ///< Only the target stores this.

  /// The caller holds the claim. Whoever sees the position also sees what the requests before it have stored.
  void publish(QueuePosition position) {
    next.store(position, std::memory_order_release);
    executed.store(position, std::memory_order_release);
  }
};

/// The payload of a frame whose opcode is `work_posted`.
struct WorkNotice {
  transport::shm::HeapLocation control;
  QueuePosition end;
};
static_assert(sizeof(WorkNotice) == 32, "a longer payload would not share its frame's cache line");

/// The header of a frame whose opcode is `work_inline`. Such a frame names just one new request, which is contiguous
/// and takes one cache line. It repeats the request, so that the target need not wait for that line (rma/fence-put-8B).
/// The payload is the offset and then the operand.
struct InlineWorkHeader {
  std::uint64_t window;
  QueuePosition end;
  datatype::Element element;
  Opcode frame_opcode = Opcode::work_inline;
  std::uint8_t which;
  Opcode opcode;
  std::uint8_t size;
};
static_assert(sizeof(InlineWorkHeader) == sizeof(RmaHeader) &&
              offsetof(InlineWorkHeader, frame_opcode) == offsetof(RmaHeader, opcode));

}  // namespace starling::rma
