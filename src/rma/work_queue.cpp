// How a work queue is made, and how accesses are appended to it.
#include "rma/work_queue.hpp"

#include <unistd.h>
#include <valgrind/memcheck.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

#include "base/resource_limits.hpp"
#include "base/singleton.hpp"
#include "pt2pt/engine.hpp"
#include "rma/iovecs.hpp"

namespace starling::rma {
namespace {

// A queue's buffer starts small, so that a rank can afford one for each on-node target, and the first few that fill up
// grow. The large size exceeds a core's cache, because a line that is still in the reader's own cache takes far longer
// to write again (rma/fence-put-1MiB). Oversubscribed ranks gain nothing from that. The sizes are in bytes.
constexpr std::size_t small_capacity = 16 * 1024;
constexpr std::size_t medium_capacity = 256 * 1024;
constexpr std::size_t large_capacity = 2048 * 1024;
constexpr std::size_t cells_for_a_large_queue = 16;
constexpr int most_large_queues = 2;
constexpr int most_grown_queues = 16;
constinit std::atomic<int> queues_that_have_filled = 0;

// An access is cut into about this many pieces, within these sizes in bytes, so that the two ranks' copies overlap
// (habits/put-get-64KiB).
constexpr Bytes pieces_for_overlap = 8;
constexpr Bytes shortest_cut = 4 * 1024;
constexpr Bytes longest_cut = WorkCells::cell_size;

/// The target is told of each this many bytes of requests without waiting for a synchronisation call
/// (habits/put-get-64KiB).
constexpr std::size_t announcement_bytes = 2048;

/// To withdraw an accumulate takes two system calls, which cost as much as this many more runs in one call
/// (habits/get-from-busy-4KiB).
constexpr std::size_t runs_for_an_accumulate = 8;

// While the target is away, a contiguous put or get of at least the first size in bytes bypasses the queue, in copies
// of at most the second (habits/get-from-busy-4KiB).
constexpr Bytes shortest_direct_copy = 4 * 1024;
constexpr Bytes longest_direct_copy = 256 * 1024;

/// Returns null unless the memory can be had from the shared heap.
std::unique_ptr<transport::shm::HeapBlock> try_allocate_shared(std::size_t size) try {
  auto block = std::make_unique<transport::shm::HeapBlock>(size, ::getpagesize());
  if (!transport::shm::locate(block->address(), size)) return nullptr;
  WorkBuffer{block->address(), size}.populate();
  return block;
} catch (const base::Error&) {
  return nullptr;
}

struct WorkQueueTable {
  std::mutex mutex;  ///< Guards the map. No other lock is taken under it.
  std::map<job::Process, std::unique_ptr<WorkQueue>> by_target;

  std::unique_ptr<WorkQueue>& operator[](job::Process target) {
    const base::Lock lock(mutex);
    return by_target[target];
  }
};

}  // namespace

WorkQueue* WorkQueue::to(job::Process process) {
  // The target's cells may have to be mapped here, where a failure could not be reported to anybody.
  static const bool address_space_is_limited = base::address_space_is_limited();
  pt2pt::Peer& peer = pt2pt::peer_of(process);
  const auto held = peer.lock();
  if (address_space_is_limited || !peer.on_node() || !peer.on_node()->memory().can_copy()) return nullptr;
  std::unique_ptr<WorkQueue>& queue = base::singleton<WorkQueueTable>()[process];
  if (!queue) queue = std::make_unique<WorkQueue>(peer);
  return queue->control_location_ && (queue->buffer_block_ || queue->try_resize(small_capacity)) ? queue.get()
                                                                                                 : nullptr;
}

void WorkQueue::abandon(job::Process process) {
  pt2pt::Peer* peer = pt2pt::engine().peers().find(process);
  if (!peer || !peer->on_node()) return;
  const auto held = peer->lock();
  if (WorkQueue* queue = base::singleton<WorkQueueTable>()[process].get()) queue->drop_requests();
}

WorkQueue::WorkQueue(pt2pt::Peer& peer)
    : peer_(peer),
      memory_(peer.on_node()->memory()),
      control_block_(sizeof(WorkQueueControl), alignof(WorkQueueControl)),
      control_(*new(control_block_.address()) WorkQueueControl),
      control_location_(transport::shm::locate(&control_, sizeof control_)),
      cells_(WorkCells::shared_with(peer.process())) {}

bool WorkQueue::try_resize(std::size_t capacity) {
  std::unique_ptr<transport::shm::HeapBlock> block = try_allocate_shared(capacity);
  if (!block) return false;
  const std::lock_guard claim(control_.claim);
  control_.buffer = transport::shm::locate(block->address(), capacity);
  control_.capacity = capacity;
  buffer_ = {block->address(), capacity};
  buffer_block_ = std::move(block);
  return true;
}

[[gnu::noinline]] void WorkQueue::grow() {
  may_grow_ = false;
  const int earlier = queues_that_have_filled++;
  const bool large = earlier < most_large_queues && !progress::engine().oversubscribed();
  if (earlier >= most_grown_queues || !try_resize(large ? large_capacity : medium_capacity) || !large) return;

  constexpr std::size_t size = cells_for_a_large_queue * WorkCells::cell_size;
  cell_block_ = try_allocate_shared(size);
  for (std::size_t at = 0; cell_block_ && at < size; at += WorkCells::cell_size)
    cells_.keep(cell_block_->address() + at);
}

[[gnu::flatten]] Ref<request::Request> WorkQueue::issue(const Destination& destination, const RmaAccess& access) {
  const Bytes size = access.size();
  Issue issue{.destination = destination,
              .access = access,
              .request = fetches(access.opcode) ? base::make<FetchRequest>(destination.window, destination.errors,
                                                                           destination.rank, access)
                                                : Ref<FetchRequest>(),
              .longest_piece = std::clamp((size / pieces_for_overlap) & -shortest_cut, shortest_cut, longest_cut)};
  std::optional<progress::BlockingCall> blocking;
  if (size > issue.longest_piece) blocking.emplace();
  do {
    bool serves_others = false;
    {
      const auto held = peer_.lock();
      if (destination.lost.has(destination.rank)) [[unlikely]] {
        give_up(issue);
        break;
      }
      serves_others = target_is_away_ && try_copy_directly(issue);
      if (!serves_others) try_append(issue);
      if (tail() - std::max(announced_, last_step_) >= announcement_bytes) {
        last_step_ = tail();
        announce(false);
        step();  // Otherwise the hook would take the turn of progress below, which would then read no frames.
        serves_others = true;
      } else if (std::exchange(synchronized_, false)) {
        announce(false);  // A lone access is not kept back for others that may never come.
      }
    }
    // The target may be issuing accesses to this rank, and would withdraw them if this rank were silent.
    if (serves_others) progress::advance();
    if (issue.awaited > 0) await(std::exchange(issue.awaited, 0));
  } while (issue.position < size);
  return std::move(issue.request);
}

/// The pieces that are in the queue still end in their usual way.
[[gnu::noinline]] void WorkQueue::give_up(Issue& issue) {
  const base::Error error = issue.destination.lost.error_for(issue.destination.rank);
  if (!issue.request) return issue.destination.errors.note(issue.destination.rank, error);
  issue.request->note_error(error);
  issue.request->account_for(issue.access.size() - issue.position);
}

[[gnu::noinline]] bool WorkQueue::try_copy_directly(Issue& issue) {
  const RmaAccess& access = issue.access;
  const bool is_put = access.opcode == Opcode::put;
  const Buffer& own = is_put ? access.data : access.result;
  const Bytes size = access.piece_at(issue.position, longest_direct_copy);
  if ((!is_put && access.opcode != Opcode::get) || size < shortest_direct_copy || !own.addressable() ||
      !access.target.contiguous()) {
    return false;
  }
  silence();
  if (target_is_away_ && !empty()) withdraw();
  if (!target_is_away_ || !empty()) return false;

  const std::span local(own.data() + issue.position, size);
  const std::uintptr_t remote = issue.destination.region.remote_base + access.target.start() + issue.position;
  if (!(is_put ? memory_.write(local, remote) : memory_.read(remote, local))) {
    leave_to_target();
    return false;
  }
  issue.position += size;
  if (issue.request) issue.request->account_for(size);
  return true;
}

void WorkQueue::try_append(Issue& issue) {
  if (has_been_full_ && may_grow_ && empty()) grow();
  // A request takes at most half of the buffer, so that it fits into an empty one wherever that starts.
  const RmaAccess& access = issue.access;
  const auto eighth = static_cast<Bytes>(buffer_.capacity / 8);
  const Bytes most_data = access.opcode == Opcode::get_accumulate ? eighth : 2 * eighth;
  Bytes size = access.piece_at(issue.position, std::min(issue.longest_piece, most_data));
  const bool contiguous = access.target.contiguous();
  while (!contiguous && !make_iovecs(access.target, issue.position, size, eighth / sizeof(StridedIovec), iovecs_)) {
    size = access.piece_at(issue.position, issue.longest_piece = size / 2);
  }

  const WorkRequest header{.window = issue.destination.window_key,
                           .region = &issue.destination.region,
                           .offset = static_cast<Bytes>(access.target.start()) + issue.position,
                           .size = static_cast<std::uint32_t>(size),
                           .operand_size = static_cast<std::uint32_t>(access.operand_size(issue.position, size)),
                           .element = access.update.element(),
                           .iovec_count = static_cast<std::uint16_t>(contiguous ? 0 : iovecs_.size()),
                           .opcode = access.opcode,
                           .which = static_cast<std::uint8_t>(access.update.which())};
  WorkRequest* request = try_reserve(header.length(), issue.awaited);
  if (!request) return;
  *request = header;
  if (header.may_use_cell()) request->cell_location() = {};
  if (header.operand_size > 0) pack_operand(issue, *request);
  if (!contiguous) {
    std::ranges::copy(iovecs_, reinterpret_cast<StridedIovec*>(request + 1));
    for (const StridedIovec& iovec : iovecs_) system_call_cost_ += iovec.count;
  }
  system_call_cost_ += access.opcode == Opcode::put || access.opcode == Opcode::get ? 1 : runs_for_an_accumulate;

  tail_.store(tail() + header.length(), std::memory_order_relaxed);
  if (issue.request) {
    fetches_.push_back({tail(), request, issue.position, issue.request});
    last_fetch_.store(tail(), std::memory_order_relaxed);
  }
  issue.position += size;
  watch();
}

WorkRequest* WorkQueue::try_reserve(std::size_t length, QueuePosition& awaited) {
  const std::size_t to_end = buffer_.bytes_to_end(tail());
  const QueuePosition start = tail() + (length > to_end ? to_end : 0);
  const auto fits = [&] { return start + length <= retired() + buffer_.capacity; };
  if (!fits()) retire();
  if (!fits()) {
    has_been_full_ = true;
    awaited = may_grow_ ? tail() : start + length - buffer_.capacity;
    return nullptr;
  }
  if (length > to_end) buffer_.at(tail()).opcode = Opcode::ping;
  tail_.store(start, std::memory_order_relaxed);
  return &buffer_.at(start);
}

void WorkQueue::pack_operand(const Issue& issue, WorkRequest& request) {
  const Buffer& data = issue.access.data;
  // A cell would be lost if a GPU's driver failed.
  std::byte* cell = request.may_use_cell() && !data.device ? cells_.take() : nullptr;
  if (cell) request.cell_location() = transport::shm::locate(cell, request.size);
  const std::span to(cell ? cell : request.bytes() + request.operand_start(), request.operand_size);
  if (!cell && to.size() >= transport::shm::BulkWriter::shortest && data.addressable()) {
    bulk_writer_.copy({data.data() + issue.position, to.size()}, to.data());
  } else {
    issue.access.pack_operand(issue.position, to);
  }
  VALGRIND_MAKE_MEM_DEFINED(to.data(), to.size());  // Memcheck will not see the target write there later.
}

}  // namespace starling::rma
