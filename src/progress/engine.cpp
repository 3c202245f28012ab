#include "progress/engine.hpp"

#include <sched.h>

#include <exception>

#include "base/text.hpp"
#include "job/job.hpp"
#include "progress/wait.hpp"
#include "transport/shm/reclamation.hpp"

namespace starling::progress {

ProgressEngine::ProgressEngine(const job::Job& job) : oversubscribed_(job.oversubscribed), transports_(job) {
  current_engine = this;
}

ProgressEngine::~ProgressEngine() { current_engine = nullptr; }

void ProgressEngine::deliver(const transport::Frame& frame) { engine().protocol_->handle(frame); }

/// The same, as a separate function, so that `deliver` has one caller and is inlined there.
void ProgressEngine::deliver_before_notice(const transport::Frame& frame) { engine().protocol_->handle(frame); }

/// Returns true if anything happened. A notice waits for the frames that its process had published, which may lie
/// behind a slot that a living process is still writing.
[[gnu::cold, gnu::noinline]] bool ProgressEngine::read_notices() {
  transport::shm::Endpoint& shared_memory = transports_.shared_memory();
  const auto index_on_node = [&](std::uint32_t number) {
    const std::optional<job::Process> process = job::find_process(job::notice(number).process);
    return process ? shared_memory.index_of(*process) : std::nullopt;
  };
  const std::uint32_t count = job::notice_count();
  for (std::uint32_t number = notices_read_; number < count; ++number) {
    if (const std::optional<int> index = index_on_node(number)) shared_memory.recover_from_death_of(*index);
  }
  bool moved = transports_.poll<deliver_before_notice>(true, [] { return false; });
  for (; notices_read_ < count; ++notices_read_, moved = true) {
    const std::optional<int> index = index_on_node(notices_read_);
    if (index && shared_memory.has_frames_from(*index)) break;
    protocol_->handle(job::notice(notices_read_));
    if (index) transport::shm::release_memory_of(shared_memory, *index);
  }
  return moved;
}

[[gnu::always_inline]] inline bool ProgressEngine::move_frames(Effort effort) {
  const bool about_to_sleep = effort == Effort::before_sleep;
  bool moved = tasks_.poll_hooks(about_to_sleep);
  if (moved && effort == Effort::quick) return true;
  ahead_of_program_ = false;
  moved |= transports_.poll<deliver>(effort != Effort::quick, [this, effort] {
    return tasks_.has_ready_tasks() || (ahead_of_program_ && effort == Effort::quick);
  });
  if (flush_requested_.load(std::memory_order_relaxed)) {
    frame_refused_.store(false, std::memory_order_relaxed);
    moved |= protocol_->flush(about_to_sleep);
  }
  if (moved && effort == Effort::quick) return true;
  if (job::notice_count() != notices_read_) [[unlikely]] {
    moved |= read_notices();
  }
  return moved;
}

/// A thread that finds another one polling leaves the work to it, unless it is about to sleep and must miss nothing.
[[gnu::noinline]] bool ProgressEngine::move_frames_among_threads(Effort effort) {
  std::unique_lock lock(polling_, std::defer_lock);
  if (effort == Effort::before_sleep) {
    lock.lock();
  } else if (!lock.try_lock()) {
    return false;
  }
  const bool moved = move_frames(effort);
  lock.unlock();
  if (moved) notify();
  return moved;
}

bool ProgressEngine::advance(Effort effort) try {
  // Reading frames stops whenever a task becomes ready. So a thorough call keeps going, for up to a ring's worth of
  // turns. Otherwise each MPI_Testall would scan its whole array for one step of one collective.
  constexpr int most_turns = transport::shm::RingSlots::count;
  for (int turn = 1;; ++turn) {
    const bool moved = base::concurrent() ? move_frames_among_threads(effort) : move_frames(effort);
    if (!tasks_.run()) return moved || turn > 1;
    if (effort != Effort::thorough || turn == most_turns) return true;
  }
} catch (...) {
  abort_on_exception();
}

bool ProgressEngine::poll() {
  if (advance(Effort::thorough)) {
    failed_tests_.store(0, std::memory_order_relaxed);
    return true;
  }

  // A program that finds nothing may test again at once, and so keep the rank that it waits for off the CPU. But it may
  // just as well have work to do between tests, and a context switch costs as much as dozens of tests
  // (applications/hpcc-8-ranks).
  constexpr unsigned polls_for_each_yield = 8;
  if ((oversubscribed_ || base::concurrent()) && count(empty_polls_) % polls_for_each_yield == 0) ::sched_yield();
  return false;
}

void poll() {
  if (!engine().poll()) engine().note_failed_test([](WaitReasons& /*reasons*/) {});
}

void ProgressEngine::quiesce() {
  quiescing_ = true;
  wait_until([this] { return transports_.quiesce(); });
  quiescing_ = false;
}

void Task::schedule() {
  engine().tasks().add(*this);
  notify();
}

void ProgressHook::schedule_when_ready() {
  engine().tasks().add_hook(*this);
  notify();
}

void abort_on_exception() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    job::abort(1, "communication cannot go on: out of memory");
  } catch (const std::exception& failure) {
    job::abort(1, base::format("communication cannot go on: {}", failure.what()));
  }
}

}  // namespace starling::progress
