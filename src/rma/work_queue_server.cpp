#include "rma/work_queue_server.hpp"

#include <valgrind/memcheck.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <optional>

#include "pt2pt/engine.hpp"
#include "rma/window_table.hpp"

namespace starling::rma {
namespace {

/// The waits for this many bytes of requests overlap with each other and with the look-ups (habits/put-get-128B).
constexpr std::size_t prefetched_bytes = 8 * transport::shm::cache_line;

void require_intact(bool intact) {
  if (!intact) fail(ErrorClass::intern, "a frame about a work queue is damaged");
}

/// A window on whose memory requests are being executed. This process's other threads may use that memory before and
/// afterwards, in an order that only other processes enforce.
class ServedWindow {
 public:
  explicit ServedWindow(std::uint64_t key) : window_(WindowTable::instance().find(key)) {
    if (!window_) fail(ErrorClass::intern, "a one-sided access is for a window that has been freed");
    window_->epochs().synchronize_with_last_call();
  }
  ServedWindow(const ServedWindow&) = delete;
  ServedWindow& operator=(const ServedWindow&) = delete;
  ~ServedWindow() { window_->epochs().synchronize_with_last_call(); }

  [[nodiscard]] AddressableRegion region() const { return window_->own().addressable(); }

 private:
  Ref<Window> window_;
};

/// Memcheck will not see the origin write to the place of the fetched data later.
void forget_contents([[maybe_unused]] const std::byte* fetched, [[maybe_unused]] Bytes size) {
  if (fetched) VALGRIND_MAKE_MEM_DEFINED(fetched, size);
}

/// The caller holds the claim.
void update_view(WorkBuffer& buffer, const WorkQueueControl& control) {
  if (buffer.capacity == control.capacity) return;
  buffer = {map_queue_memory(control.buffer), control.capacity};
  buffer.populate();
}

}  // namespace

void WorkQueueServer::serve(const transport::Frame& frame) {
  Queue& queue = by_origin_[frame.sender];
  if (queue.dropped) return;
  const auto header = std::bit_cast<RmaHeader>(frame.header);
  header.opcode == Opcode::work_inline ? serve_inline(queue, frame) : serve_notice(queue, frame);
  queue.control->frames_handled.store(++queue.frames_handled, std::memory_order_relaxed);
  if (header.opcode == Opcode::work_posted && header.detail != 0) pt2pt::wake(frame.sender);
}

/// Returns no lock if the origin has died with the claim. To execute its requests could then repeat accumulates. Its
/// next frame may say that they are complete, so the windows must learn of the death before that is handled.
std::unique_lock<Spinlock> WorkQueueServer::claim(Queue& queue, job::Process origin) {
  if (!queue.control->claim.lock_or_take_over()) return {queue.control->claim, std::adopt_lock};
  queue.dropped = true;
  WindowTable::instance().lose(origin);
  return {};
}

void WorkQueueServer::serve_notice(Queue& queue, const transport::Frame& frame) {
  WorkNotice notice{};
  require_intact(frame.payload.size() == sizeof notice && (queue.control || pt2pt::peer_of(frame.sender).on_node()));
  std::memcpy(&notice, frame.payload.data(), sizeof notice);
  if (!queue.control) {
    queue.control = reinterpret_cast<WorkQueueControl*>(map_queue_memory(notice.control));
    queue.cells = &WorkCells::shared_with(frame.sender);
  }
  const QueuePosition next = queue.control->next.load(std::memory_order_acquire);
  if (next >= notice.end) return;
  const std::size_t known = queue.buffer.start ? std::min(notice.end - next, queue.buffer.bytes_to_end(next)) : 0;
  for (std::size_t at = 0; at < std::min(known, prefetched_bytes); at += transport::shm::cache_line) {
    __builtin_prefetch(queue.buffer.at(next).bytes() + at);
  }
  // If the origin is executing the requests, this waits, because a later frame may say that they are complete.
  if (const std::unique_lock held = claim(queue, frame.sender)) execute_until(queue, notice.end);
}

void WorkQueueServer::serve_inline(Queue& queue, const transport::Frame& frame) {
  const auto header = std::bit_cast<InlineWorkHeader>(frame.header);
  WorkQueueControl* control = queue.control;
  Bytes offset = 0;
  require_intact(control && frame.payload.size() >= sizeof offset);
  if (control->next.load(std::memory_order_acquire) >= header.end) return;
  const std::unique_lock held = claim(queue, frame.sender);
  if (!held) return;
  const QueuePosition start = header.end - transport::shm::cache_line;
  if (control->next.load(std::memory_order_relaxed) != start) return execute_until(queue, header.end);

  update_view(queue.buffer, *control);
  std::memcpy(&offset, frame.payload.data(), sizeof offset);
  const std::span operand = frame.payload.subspan(sizeof offset);
  std::byte* fetched =
      fetches(header.opcode) ? queue.buffer.at(start).bytes() + sizeof(WorkRequest) + operand.size() : nullptr;
  const StridedIovec iovec{offset, 0, header.size, 1};
  execute({header.opcode, header.size, operand, fetched}, Update(Operator{header.which}, header.element),
          ServedWindow(header.window).region(), {&iovec, 1});
  forget_contents(fetched, header.size);
  control->publish(header.end);
}

/// The caller holds the claim.
void WorkQueueServer::execute_until(Queue& queue, QueuePosition end) {
  update_view(queue.buffer, *queue.control);
  std::optional<ServedWindow> window;
  std::uint64_t key = 0;
  QueuePosition position = queue.control->next.load(std::memory_order_relaxed);
  for (; position < end; position = queue.buffer.after(position)) {
    WorkRequest& request = queue.buffer.at(position);
    if (request.opcode == Opcode::ping) continue;
    if (!window || request.window != key) window.emplace(key = request.window);
    const AddressableRegion region = window->region();
    if (request.may_use_cell()) {
      execute_long(queue, request, region.at(request.offset));
      continue;
    }
    const Piece piece = request.piece();
    StridedIovec storage{};
    execute(piece, request.update(), region, request.iovecs(storage));
    forget_contents(piece.fetched, piece.size);
  }
  window.reset();
  queue.control->publish(position);
}

void WorkQueueServer::execute_long(Queue& queue, WorkRequest& request, std::byte* memory) {
  if (request.opcode == Opcode::put) {
    std::byte* cell = request.cell();
    copy_data(cell ? cell : request.piece().operand.data(), memory, request.size);
    if (cell) queue.cells->keep(cell);
  } else if (std::byte* cell = queue.cells->take()) {
    copy_data(memory, cell, request.size);
    request.cell_location() = transport::shm::locate(cell, request.size);
    forget_contents(cell, request.size);
  } else {
    queue.bulk_writer.copy({memory, request.size}, request.piece().fetched);
    forget_contents(request.piece().fetched, request.size);
  }
}

}  // namespace starling::rma
