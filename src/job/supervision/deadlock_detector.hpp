// The deadlock detector, which the root supervisor runs under every launcher. It sees only sums over the ranks.
//
// 1. A rank that has been blocked for a while sends its RankState unasked. That holds its balance: a weighted count of
// the frames that it has sent, less those that it has handled.
//
// 2. When every rank is blocked or has exited, and the balances add up to zero, no frame is in flight that could wake
// anyone. job/supervision.hpp has the proof. The supervisor then starts a numbered query.
//
// 3. Each rank replies with a fresh state and a rank report. Only these replies are diagnosed, so a rank that is
// stopped, and cannot reply, is never part of a deadlock.
//
// 4. If the replies to two queries in a row prove a deadlock, the merged reports are printed and the job is ended,
// unless STARLING_ON_DEADLOCK is "wait".
//
// There are two lesser conclusions. If some rank has held sends, the program may only be relying on buffering, so the
// ranks are told to release them. If all have been idle for long but a deadlock cannot be proved, because a rank may be
// woken externally or one has exited, there is only a warning.
//
// In a job that tolerates failures, a rank that has ended has no balance, and nothing is concluded until the others
// have all handled every notice.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "job/supervision/totals.hpp"

namespace starling::job {

class DeadlockDetector {
 public:
  struct Conclusion {
    enum class Action : std::uint8_t { none, query_again, release_sends, end_job };

    Action action = Action::none;
    std::string report{};  ///< This may be empty.
  };

  explicit DeadlockDetector(int job_size) : job_size_(job_size) {}

  void set_notice_count(std::uint32_t count);

  /// Whether the states that the ranks have given unasked call for a query.
  [[nodiscard]] bool suspects(const Totals& totals) const { return diagnose(totals) != Diagnosis::nothing; }

  [[nodiscard]] Conclusion conclude(const Replies& replies, const RankSet& dead);

 private:
  enum class Diagnosis : std::uint8_t { nothing, needs_buffering, deadlock, possible_hang };

  [[nodiscard]] Diagnosis diagnose(const Totals& totals) const;

  int job_size_;
  std::uint64_t notice_count_ = 0;
  bool proved_ = false;             ///< Whether the last replies proved a deadlock.
  std::array<bool, 4> reported_{};  ///< Whether each Diagnosis has been reported, which happens only once.
};

}  // namespace starling::job
