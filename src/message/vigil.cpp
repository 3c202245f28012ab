#include "message/vigil.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/call_site.hpp"
#include "base/setting.hpp"
#include "base/system_file.hpp"
#include "job/account.hpp"
#include "job/job.hpp"
#include "job/launcher.hpp"
#include "job/supervision.hpp"
#include "message/holds.hpp"
#include "message/waiting.hpp"
#include "message/wants.hpp"

namespace starling::message::vigil {
namespace {

using base::Clock;
using job::Standing;
using namespace std::chrono_literals;

const base::Setting<bool, 2> on_deadlock_setting{
    "STARLING_ON_DEADLOCK", {"end", "wait"}, "Whether a deadlocked job is ended, or kept for a debugger."};
const base::TextSetting idle_warning_setting{
    "STARLING_IDLE_WARNING",
    {"a positive whole number", base::is_positive_number, "60"},
    "The seconds for which every rank must wait before `mpiexec` warns of a deadlock that it cannot prove."};

// Between two looks at the frame counts. The time doubles for as long as they stay the same.
constexpr Clock::duration shortest_pause = 250ms;
constexpr Clock::duration longest_pause = 2s;

/// See holds.hpp. It is long enough for mpiexec to have proved a deadlock.
constexpr Clock::duration longest_hold = 3s;

bool keep_job = false;
Clock::duration long_idle_time{};
constinit std::atomic<void (*)()> inspector = nullptr;

/// Belongs to the watching thread.
struct Watch {
  Clock::time_point next_look{};  ///< Zero before the first sleep.
  Clock::duration pause = shortest_pause;
  std::optional<std::uint64_t> frames;  ///< At the last look, if the rank was blocked then.
  Clock::time_point idle_since{};
  Standing reported{};
};
constinit Watch watch;

/// Nothing if there is no telling.
std::optional<int> threads_in_process() {
  const std::string status = base::read_system_file("/proc/self/status");
  constexpr std::string_view label = "\nThreads:\t";
  const std::size_t at = status.find(label);
  if (at == std::string::npos) return std::nullopt;
  std::string_view rest = std::string_view(status).substr(at + label.size());
  return base::parse_number<int>(base::take_field(rest, '\n'));
}

/// In this order: once every thread is known to be waiting, whatever any did before has been counted and has stirred.
Standing take_stock(const Waiter& watcher) {
  const std::optional<int> threads = base::concurrent() ? threads_in_process() : 1;
  const Waiter::Company company = watcher.company();
  const bool helped = threads != company.threads || OutsideHelp::count > 0 || job::holds_any_guest();
  const FrameCount frames = count_frames();
  if (!company.any_users || watcher.stirred()) {
    watch.frames.reset();
    return {};
  }
  if (std::exchange(watch.frames, frames.total) != frames.total) {
    watch.idle_since = Clock::now();
    watch.pause = shortest_pause;
  }
  return {.balance = frames.balance,
          .state = Standing::State::blocked,
          .may_be_helped = helped,
          .long_idle = Clock::now() - watch.idle_since >= long_idle_time,
          .holds_sends = held_send_count > 0,
          .keep_job = keep_job};
}

std::string with_arrivals(std::string account) {
  for (const std::string& arrival : describe_arrivals()) account += base::format("\nunreceived: {}", arrival);
  return account;
}

/// A job of one that no mpiexec started is its own judge.
void judge_alone(const Waiter& watcher, const Standing& standing) {
  if (standing.state != Standing::State::blocked || standing.may_be_helped || standing.balance != 0) return;
  const std::string reason = "deadlock " + job::plain(with_arrivals(watcher.account()));
  keep_job ? job::print_reason(reason) : job::abort(1, reason);
}

/// What the inspector looks at can change with no frame, and what it finds says more than a deadlock report.
void inspect_if_blocked(const Standing& standing) {
  if (const auto inspect = inspector.load(); inspect && standing.state == Standing::State::blocked) inspect();
}

void report(const Waiter& watcher, const Standing& standing) {
  inspect_if_blocked(standing);
  if (std::memcmp(&standing, &watch.reported, sizeof standing) == 0) return;
  const bool newly_blocked = standing.state != std::exchange(watch.reported, standing).state;
  if (job::supervised()) return job::report_standing(standing);
  if (newly_blocked && job::current().size == 1) judge_alone(watcher, standing);
}

/// True if it has released sends.
bool look(const Waiter& watcher) {
  const Standing standing = take_stock(watcher);
  const Clock::duration idle = watch.frames ? Clock::now() - watch.idle_since : 0s;
  if (standing.holds_sends && idle >= longest_hold) return release_held_sends(Respite::a_while), true;
  report(watcher, idle >= shortest_pause ? standing : Standing{});
  watch.next_look = Clock::now() + watch.pause;
  if (idle > shortest_pause) watch.pause = std::min(2 * watch.pause, longest_pause);
  return false;
}

}  // namespace

void configure() {
  keep_job = on_deadlock_setting.read();
  long_idle_time = std::chrono::seconds(std::stoi(idle_warning_setting.read()));
}

void when_blocked(void (*inspect)()) { inspector = inspect; }

std::chrono::milliseconds keep(const Waiter& watcher) {
  const job::Orders orders = job::take_orders();
  if (orders.question != 0) {
    const std::string account = watcher.account();
    Standing standing = take_stock(watcher);
    inspect_if_blocked(standing);
    standing.question = orders.question;
    job::report_standing(standing, account.empty() ? "" : with_arrivals(account));
  }
  if (orders.release_sends) return release_held_sends(Respite::for_good), 0ms;

  if (watch.next_look == Clock::time_point{}) watch.next_look = Clock::now() + shortest_pause;
  if (Clock::now() >= watch.next_look && look(watcher)) return 0ms;
  return std::max(std::chrono::ceil<std::chrono::milliseconds>(watch.next_look - Clock::now()), 1ms);
}

void end() {
  if (std::exchange(watch, {}).reported.state == Standing::State::blocked) job::report_standing({});
}

void attend_while_polling() {
  const job::Orders orders = job::take_orders();
  if (orders.release_sends) release_held_sends(Respite::for_good);
  if (orders.question == 0) return;
  const std::string site = base::describe(base::current_call_site());
  job::report_standing({.question = orders.question}, with_arrivals("polling with " + site));
}

void report_finished() {
  job::report_standing({.balance = count_frames().balance, .state = Standing::State::finished});
}

}  // namespace starling::message::vigil
