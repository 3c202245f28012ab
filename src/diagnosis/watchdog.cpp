#include "diagnosis/watchdog.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>

#include "base/helper_thread.hpp"
#include "base/setting.hpp"
#include "base/system_file.hpp"
#include "coll/sequence/registry.hpp"
#include "diagnosis/frame_balance.hpp"
#include "diagnosis/rank_report.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"
#include "job/launcher.hpp"
#include "job/rank_report.hpp"
#include "progress/wait.hpp"
#include "pt2pt/protocols/send_holder.hpp"

namespace starling::diagnosis {
namespace {

using base::Clock;
using job::RankState;
using Resume = pt2pt::SendHolder::Resume;
using namespace std::chrono_literals;

const base::Setting<bool, 2> on_deadlock_setting{
    "STARLING_ON_DEADLOCK", {"end", "wait"}, "Whether a deadlocked job is ended, or kept for a debugger."};
const base::TextSetting idle_warning_setting{
    "STARLING_IDLE_WARNING",
    {"a positive whole number", base::is_positive_number, "60"},
    "The seconds for which every rank must wait before there is a warning of a deadlock that cannot be proved."};

/// A rank that has been idle for this long releases its held sends (check/held_sends.hpp). By then a deadlock has been
/// proved, if it can be.
constexpr Clock::duration longest_hold = 3s;

constexpr Clock::duration shortest_note_interval = 1s;

/// This clock moves every few milliseconds, and takes a quarter of the time to read (vain-probe).
Clock::duration coarse_time() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

bool holds_sends() {
  const pt2pt::SendHolder* holder = pt2pt::SendHolder::current;
  return holder && holder->holds_any();
}

void release_held_sends(Resume resume) {
  if (pt2pt::SendHolder* holder = pt2pt::SendHolder::current) holder->release_all(resume);
}

/// The threads that could call MPI. Empty if /proc does not say.
std::optional<int> threads_but_helpers() {
  const int helpers_before = base::HelperThread::count();
  const std::string status = base::read_system_file("/proc/self/status");
  constexpr std::string_view label = "\nThreads:\t";
  const std::size_t at = status.find(label);
  if (at == std::string::npos) return std::nullopt;
  std::string_view rest = std::string_view(status).substr(at + label.size());
  const std::optional<int> threads = base::parse_number<int>(base::take_field(rest, '\n'));
  if (!threads) return std::nullopt;
  // A helper that has started or ended meanwhile may not be in the kernel's count.
  return *threads - std::min(helpers_before, base::HelperThread::count());
}

/// A mismatch of collectives explains more than a deadlock report would. It can also appear without any frame, in a
/// shared-memory collective segment, so it is looked for at every check.
void check_collectives_if_blocked(const RankState& state) {
  if (state.activity == RankState::Activity::blocked) coll::check_for_mismatches();
}

}  // namespace

Watchdog::Watchdog()
    : keep_job_(on_deadlock_setting.read()),
      long_idle_time_(std::chrono::seconds(std::stoi(idle_warning_setting.read()))) {}

/// This counts the parked threads, then the frames, and then tests `notified()`. In that order it misses no frame or
/// notification from a thread that has since parked.
RankState Watchdog::current_state(const progress::Waiter& sleeper) {
  const std::optional<int> threads = base::concurrent() ? threads_but_helpers() : 1;
  int parked = 0;
  progress::engine().parked_threads().for_each([&](const auto&... /*thread*/) { ++parked; });
  const bool may_be_woken = threads != 1 + parked || ExternalWaker::any() || job::any_connected_process_retained();
  const FrameBalance frames = count_frames();
  const bool only_progress_thread_waits = progress::on_progress_thread && parked == 0;
  if (only_progress_thread_waits || sleeper.notified()) {
    wait_.frames.reset();
    return {};
  }
  if (std::exchange(wait_.frames, frames.total) != frames.total) {
    wait_.idle_since = Clock::now();
    wait_.interval = shortest_interval;
  }
  return {.balance = frames.balance,
          .activity = RankState::Activity::blocked,
          .notices = notices_,
          .may_wake_externally = may_be_woken,
          .long_idle = Clock::now() - wait_.idle_since >= long_idle_time_,
          .holds_sends = holds_sends(),
          .keep_job = keep_job_};
}

/// For a singleton, which has no supervisor to detect its deadlock.
void Watchdog::detect_own_deadlock(const progress::Waiter& sleeper, const RankState& state) const {
  if (state.activity != RankState::Activity::blocked || state.may_wake_externally || state.balance != 0) return;
  const std::string reason = "deadlock " + job::strip_markup(describe_waits(sleeper));
  keep_job_ ? job::print_reason(reason) : job::abort(1, reason);
}

void Watchdog::report(const progress::Waiter& sleeper, const RankState& state) {
  check_collectives_if_blocked(state);
  if (std::memcmp(&state, &wait_.reported, sizeof state) == 0) return;
  const bool newly_blocked = state.activity != std::exchange(wait_.reported, state).activity;
  if (job::supervised()) return job::report_rank_state(state);
  if (newly_blocked && job::current().size == 1) detect_own_deadlock(sleeper, state);
}

/// Returns true if it has released held sends.
bool Watchdog::check(const progress::Waiter& sleeper) {
  const RankState state = current_state(sleeper);
  const Clock::duration idle = wait_.frames ? Clock::now() - wait_.idle_since : 0s;
  if (state.holds_sends && idle >= longest_hold) {
    release_held_sends(Resume::after_a_while);
    return true;
  }
  report(sleeper, idle >= shortest_interval ? state : RankState{});
  wait_.next_check = Clock::now() + wait_.interval;
  if (idle > shortest_interval) wait_.interval = std::min(2 * wait_.interval, longest_interval);
  return false;
}

Watchdog::SleepLimit Watchdog::before_sleep(const progress::Waiter& sleeper) {
  constexpr SleepLimit stay_awake{0ms, -1};
  silent_peer_.check();
  const job::SupervisorRequests asked = job::take_supervisor_requests();
  if (asked.query != 0) {
    if (user_thread_waits()) job::report_answering();
    const std::string waits = describe_waits(sleeper);
    RankState state = current_state(sleeper);
    check_collectives_if_blocked(state);
    state.query = asked.query;
    job::report_rank_state(silent_peer_.added_to(state), waits);
  }
  if (asked.release_sends) {
    release_held_sends(Resume::never);
    return stay_awake;
  }
  // The message that would have woken this rank for a new notice may have just been read.
  if (const std::uint32_t count = job::notice_count(); std::exchange(notices_, count) != count) {
    wait_.frames.reset();
    wait_.next_check = {};
    return stay_awake;
  }

  if (wait_.next_check == Clock::time_point{}) wait_.next_check = Clock::now() + shortest_interval;
  if (Clock::now() >= wait_.next_check && check(sleeper)) return stay_awake;
  return {std::max(std::chrono::ceil<std::chrono::milliseconds>(wait_.next_check - Clock::now()), 1ms),
          job::supervisor_descriptor()};
}

void Watchdog::after_wait() {
  if (std::exchange(wait_, {}).reported.activity == RankState::Activity::blocked) job::report_rank_state({});
}

bool Watchdog::after_failed_test(const progress::Describer& test) {
  // No deadlock can be proved for a rank that polls, so holding its sends could only hang it.
  if (holds_sends()) release_held_sends(Resume::at_once);

  const Clock::duration tick = coarse_time();
  if (tick >= next_poll_note_.load(std::memory_order_relaxed)) leave_poll_note(test, tick);

  // The rest takes a system call, so it is done once in each tick of the clock at most.
  if (tick == last_tick_.load(std::memory_order_relaxed)) return pt2pt::SendHolder::current != nullptr;
  last_tick_.store(tick, std::memory_order_relaxed);
  silent_peer_.check();
  answer_while_polling(test);
  return true;
}

void Watchdog::answer_while_polling(const progress::Describer& test) {
  const job::SupervisorRequests asked = job::take_supervisor_requests();
  if (asked.release_sends) release_held_sends(Resume::never);
  if (asked.query == 0) return;
  job::report_answering();
  job::report_rank_state(silent_peer_.added_to({.query = asked.query}), describe_poll(test));
}

/// A note takes microseconds, unless there are a great many requests, messages or communicators to go through. Even
/// then notes take only a hundredth of the rank's time.
void Watchdog::leave_poll_note(const progress::Describer& test, Clock::duration now) {
  // A program may test for several things in a row, so a note takes in the next few tests if they come at once.
  constexpr std::size_t most_tests = 3;
  constexpr Clock::duration at_once = 20ms;
  const std::unique_lock lock(noting_, std::try_to_lock);
  if (!lock) return;
  if (now - note_begun_ > at_once && !noted_tests_.empty()) {
    noted_tests_.clear();
    next_poll_note_ = note_begun_ + shortest_note_interval;
    if (now < next_poll_note_.load()) return;
  }
  std::string words = describe_test_briefly(test);
  if (words.empty()) return;
  if (noted_tests_.empty()) note_begun_ = now;
  const bool repeated = std::ranges::count(noted_tests_, words) > 0;
  if (!repeated) {
    noted_tests_.push_back(std::move(words));
    job::report_poll(describe_polls_briefly(noted_tests_));
  }
  const Clock::duration taken = coarse_time() - note_begun_;
  if (!repeated && noted_tests_.size() < most_tests && taken <= at_once) return;
  noted_tests_.clear();
  next_poll_note_ = note_begun_ + std::max(shortest_note_interval, 100 * (coarse_time() - now));
}

void Watchdog::report_finished() {
  job::report_rank_state({.balance = count_frames().balance, .activity = RankState::Activity::finished});
}

}  // namespace starling::diagnosis
