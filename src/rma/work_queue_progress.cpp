// How a work queue tells its target of requests, sees them complete, and decides to withdraw them.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <mutex>

#include "job/rank_report.hpp"
#include "progress/wait_reasons.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/faults.hpp"
#include "rma/withdrawal.hpp"
#include "rma/work_queue.hpp"

namespace starling::rma {
namespace {

using namespace std::chrono_literals;

/// This is a small part of a ring, and enough to keep the target busy (rma/fence-put-1MiB).
constexpr std::uint64_t most_unanswered_frames = 32;

// The origin waits for a silent target for about as long as its own system calls would take
// (habits/get-from-busy-4KiB). The shortest wait is enough for a target that yields between polls. A target that is
// not in a blocking call may be away for long, so only a few pieces count towards the wait for it.
constexpr std::chrono::nanoseconds shortest_wait = 2us;
constexpr std::chrono::nanoseconds longest_wait = 200us;
constexpr std::chrono::nanoseconds wait_for_each_run = 200ns;
constexpr std::chrono::nanoseconds wait_for_each_kibibyte = 100ns;
constexpr std::size_t most_bytes_waited_for = 2 * WorkCells::cell_size;

/// Reading the clock takes as long as a turn of progress, and would delay the sight of a response
/// (habits/put-get-128B).
constexpr unsigned polls_for_each_clock_reading = 8;

constexpr base::Clock::time_point from_the_next_look = base::Clock::time_point::max();

}  // namespace

void WorkQueue::post() {
  const auto held = peer_.lock();
  synchronized_ = true;
  if (!empty()) watch();
  step();
}

void WorkQueue::hand_over() {
  const auto held = peer_.lock();
  synchronized_ = true;
  announce(true);
  // Polling the queue would only take its cache line from the target (rma/fence-put-8B). But another thread may be
  // waiting for it.
  if (!fetches_.empty() || base::concurrent()) return;
  watched_ = false;
  system_call_cost_ = 0;
  step_is_due_.store(true, std::memory_order_relaxed);
}

void WorkQueue::announce_all() {
  const auto held = peer_.lock();
  announce(true);
}

bool WorkQueue::has_requests() {
  const auto held = peer_.lock();
  retire();
  return !empty();
}

void WorkQueue::drop_requests() {
  retire();
  for (const PendingFetch& fetch : std::exchange(fetches_, {})) {
    fetch.request->note_error(pt2pt::proc_failed(peer_.process()));
    fetch.request->account_for(fetch.work->size);
  }
  control_.publish(tail());
  retire();
  buffer_block_.reset();
  cell_block_.reset();
}

void WorkQueue::watch() {
  watched_ = true;
  step_is_due_.store(true, std::memory_order_relaxed);
  if (!std::exchange(scheduled_, true)) schedule_when_ready();
}

[[gnu::noinline]] void WorkQueue::await(QueuePosition position) {
  // Acquire order: the thread that retired a request has copied out its data.
  const auto reached = [&] { return retired_.load(std::memory_order_acquire) >= position; };
  if (reached()) return;
  if (step_is_due_.load(std::memory_order_relaxed)) post();
  progress::wait_until(reached,
                       [this](progress::WaitReasons& reasons) { reasons.add(job::format_rank(peer_.process())); });
}

bool WorkQueue::ready(bool about_to_sleep) {
  if (step_is_due_.load(std::memory_order_relaxed) || control_.executed.load(std::memory_order_relaxed) != retired()) {
    return true;
  }
  if (depends_on_target_.load(std::memory_order_relaxed)) return false;
  if (about_to_sleep) about_to_sleep_.store(true, std::memory_order_relaxed);
  return about_to_sleep || (++polls_ % polls_for_each_clock_reading == 0 &&
                            base::Clock::now() >= deadline_.load(std::memory_order_relaxed));
}

void WorkQueue::resume() {
  const auto held = peer_.lock();
  if (watched_) step();
  scheduled_ = watched_ && !empty();
  if (scheduled_) schedule_when_ready();
}

[[gnu::noinline]] void WorkQueue::step() {
  const bool about_to_sleep = about_to_sleep_.load(std::memory_order_relaxed);
  about_to_sleep_.store(false, std::memory_order_relaxed);
  retire();
  if (empty()) return;
  step_is_due_.store(false, std::memory_order_relaxed);
  const bool depends_on_target = depends_on_target_.load(std::memory_order_relaxed);
  announce(depends_on_target);
  if (depends_on_target) return;

  const auto wait_for = [this](std::size_t bytes) {
    return std::min<std::chrono::nanoseconds>(
        shortest_wait + system_call_cost_ * wait_for_each_run + bytes / 1024 * wait_for_each_kibibyte, longest_wait);
  };
  const std::size_t bytes = tail() - retired();
  const base::Clock::duration silent = silence();
  std::chrono::nanoseconds wait = wait_for(std::min(bytes, most_bytes_waited_for));
  if (silent >= wait && peer_.on_node()->peer_is_in_blocking_call()) wait = wait_for(bytes);
  if (silent >= wait || about_to_sleep) withdraw();
  deadline_.store(silent_since_ + wait, std::memory_order_relaxed);
}

void WorkQueue::announce(bool regardless) {
  if (announced_ == tail()) return;
  if (!regardless && (target_is_away_ || frames_sent_ - frames_handled_ >= most_unanswered_frames)) {
    silence();
    if (target_is_away_ || frames_sent_ - frames_handled_ >= most_unanswered_frames) return;
  }
  const bool wants_wake_up = depends_on_target_.load(std::memory_order_relaxed);
  WorkRequest& first = buffer_.at(announced_);
  if (tail() - std::exchange(announced_, tail()) == transport::shm::cache_line && first.iovec_count == 0 &&
      frames_sent_ > 0 && !wants_wake_up) {
    send_inline(first);
  } else {
    const WorkNotice notice{control_location_, tail()};
    peer_.outgoing().send_filled(pt2pt::FrameKind::active_message,
                                 pt2pt::to_header(RmaHeader{.opcode = Opcode::work_posted, .detail = wants_wake_up}),
                                 sizeof notice, pt2pt::Departure::now,
                                 [&](std::span<std::byte> to) { std::memcpy(to.data(), &notice, sizeof notice); });
  }
  if (frames_sent_++ == frames_handled_) silent_since_ = from_the_next_look;
}

void WorkQueue::send_inline(WorkRequest& request) {
  const InlineWorkHeader header{.window = request.window,
                                .end = tail(),
                                .element = request.element,
                                .which = request.which,
                                .opcode = request.opcode,
                                .size = static_cast<std::uint8_t>(request.size)};
  peer_.outgoing().send_filled(pt2pt::FrameKind::active_message, pt2pt::to_header(header),
                               sizeof request.offset + request.operand_size, pt2pt::Departure::now,
                               [&](std::span<std::byte> to) {
                                 std::memcpy(to.data(), &request.offset, sizeof request.offset);
                                 std::memcpy(to.data() + sizeof request.offset, &request + 1, request.operand_size);
                               });
}

void WorkQueue::retire() {
  const QueuePosition executed = control_.executed.load(std::memory_order_acquire);
  if (executed == retired()) return;
  for (; !fetches_.empty() && fetches_.front().end <= executed; fetches_.pop_front()) {
    const PendingFetch& fetch = fetches_.front();
    std::byte* cell = fetch.work->cell();
    fetch.request->deliver({cell ? cell : fetch.work->piece().fetched, fetch.work->size}, fetch.position);
    if (cell) cells_.keep(cell);
  }
  retired_.store(executed, std::memory_order_release);
  if (empty()) {
    announced_ = executed;
    system_call_cost_ = 0;
    step_is_due_.store(true, std::memory_order_relaxed);  // The next turn of progress drops the hook.
  }
  progress::notify();
}

/// Looks for a response from the target, and returns how long one has been owed.
base::Clock::duration WorkQueue::silence() {
  const base::Clock::time_point now = base::Clock::now();
  const std::uint64_t handled = control_.frames_handled.load(std::memory_order_relaxed);
  if (std::exchange(frames_handled_, handled) != handled || handled == frames_sent_) {
    silent_since_ = now;
    target_is_away_ = false;
  }
  silent_since_ = std::min(silent_since_, now);
  return now - silent_since_;
}

/// A failure could leave accumulates applied but not recorded, so it ends the job.
void WorkQueue::withdraw() try {
  if (const std::unique_lock claim(control_.claim, std::try_to_lock); claim) {
    const QueuePosition start = control_.next.load(std::memory_order_relaxed);
    const QueuePosition reached = execute_at_origin(buffer_, start, tail(), memory_);
    for (QueuePosition position = start; position != reached; position = buffer_.after(position)) {
      if (std::byte* cell = buffer_.at(position).cell()) cells_.keep(cell);
    }
    control_.publish(reached);
    target_is_away_ = true;
    if (reached != tail()) leave_to_target();
  } else {
    silent_since_ = base::Clock::now();  // The target is at work on the queue.
  }
  retire();
} catch (...) {
  progress::abort_on_exception();
}

void WorkQueue::leave_to_target() {
  depends_on_target_.store(true, std::memory_order_relaxed);
  target_is_away_ = false;
  announced_ = retired();  // No frame so far has asked for a wake-up.
  watch();
}

}  // namespace starling::rma
