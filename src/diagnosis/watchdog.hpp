// The hang watchdog, which is a rank's side of deadlock detection. job/supervision.hpp has the protocol and its proof,
// and the deadlock detector itself is in the job's root supervisor.
//
// A rank that has slept for a while with no frame sent or received tells its supervisor that it is blocked, and gives
// it the balance of its frames. When it is asked, the rank also reports which call it is in and what that waits for
// (rank_report.hpp). A rank that polls may not be in MPI when it is asked, so it leaves a report now and then. None of
// this runs before a waiter is ready to sleep, or a test has failed.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "diagnosis/silent_peer.hpp"
#include "job/supervision.hpp"
#include "progress/engine.hpp"

namespace starling::diagnosis {

/// While one exists, something other than the job's frames may end a wait, so the job is never called deadlocked. Open
/// ports and generalized requests have one.
class ExternalWaker {
 public:
  ExternalWaker() { ++count; }
  ExternalWaker(const ExternalWaker&) = delete;
  ExternalWaker& operator=(const ExternalWaker&) = delete;
  ~ExternalWaker() { --count; }

  static bool any() { return count > 0; }

 private:
  static inline constinit std::atomic<int> count = 0;
};

class Watchdog final : public progress::IdleObserver {
 public:
  /// Reads the settings.
  Watchdog();

  SleepLimit before_sleep(const progress::Waiter& sleeper) override;
  void after_wait() override;
  bool after_failed_test(const progress::Describer& test) override;

  /// Tells the supervisor that this rank has left MPI.
  static void report_finished();

 private:
  // The interval between two checks of the frame counts, which doubles for as long as they stay the same.
  static constexpr base::Clock::duration shortest_interval = std::chrono::milliseconds(250);
  static constexpr base::Clock::duration longest_interval = std::chrono::seconds(2);

  /// What is known of the current wait. It belongs to the thread that sleeps on the transports.
  struct CurrentWait {
    base::Clock::time_point next_check{};  ///< Zero before the first sleep.
    base::Clock::duration interval = shortest_interval;
    std::optional<std::uint64_t> frames;  ///< The total at the last check, if the rank was blocked then.
    base::Clock::time_point idle_since{};
    job::RankState reported{};
  };

  job::RankState current_state(const progress::Waiter& sleeper);
  bool check(const progress::Waiter& sleeper);
  void report(const progress::Waiter& sleeper, const job::RankState& state);
  void detect_own_deadlock(const progress::Waiter& sleeper, const job::RankState& state) const;
  void answer_while_polling(const progress::Describer& test);
  void leave_poll_note(const progress::Describer& test, base::Clock::duration now);

  bool keep_job_;
  base::Clock::duration long_idle_time_;
  CurrentWait wait_;
  SilentPeerWatch silent_peer_;
  std::uint32_t notices_ = 0;  ///< The count at the previous before_sleep(). A turn has handled that many since.

  // Any thread that tests may use these. They are times of the coarse clock.
  std::atomic<base::Clock::duration> last_tick_{};
  std::atomic<base::Clock::duration> next_poll_note_{};
  std::mutex noting_;  ///< Guards the rest.
  base::Clock::duration note_begun_{};
  std::vector<std::string> noted_tests_;
};

}  // namespace starling::diagnosis
