// The deadlock detector. It runs in mpiexec, and also supplies the ranks' status for `starling status` and --timeout.
//
// It is a state machine with no I/O: the launch loop feeds it events, and carries out its queries and conclusions.
//
// 1. A rank that has been blocked for a while sends an unsolicited job::RankState. That holds its balance: a weighted
// count of the frames that it has sent, less those that it has handled.
//
// 2. When every rank is blocked or has exited, and the balances add up to zero, no frame is in flight that could wake
// anyone. job/supervision.hpp has the proof. The detector then starts a numbered query.
//
// 3. Each rank replies with a fresh state and a rank report (job/rank_report.hpp). Only these replies are diagnosed, so
// a rank that is stopped, and cannot reply, is never part of a deadlock.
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
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "job/failures.hpp"
#include "job/supervision.hpp"
#include "launcher/placement/rank_map.hpp"

namespace starling::launcher {

class DeadlockDetector {
 public:
  struct Conclusion {
    enum class Action : std::uint8_t { none, release_sends, end_job };

    Action action;
    std::string report;
  };

  DeadlockDetector(int size, const RankMap& rank_map) : ranks_(size), rank_map_(rank_map), hosts_(rank_map.runs) {}

  void initialized(int rank, int process_id);
  void stopped(int rank) { ranks_[rank].stopped_at = query_; }
  void exited(int rank);
  void state_reported(int rank, const job::RankState& rank_state, std::string_view report);

  // Only a job that tolerates failures calls these three.
  /// The rank has ended the latest round, whether or not its wrapper has exited.
  void ended(int rank, job::Fate fate);
  /// Those ranks whose wrappers have not exited may join the new round.
  void round_begun();
  void set_notice_count(std::uint32_t count);

  /// Starts a new query of every rank, and discards the replies to the previous one.
  void start_query();

  /// Returns the number of a query that the caller must send to every rank. Each number is returned once.
  [[nodiscard]] std::optional<int> take_query();

  /// Whether every rank that is in MPI has replied to the latest query.
  [[nodiscard]] bool all_replied() const { return std::ssize(replies_) >= in_mpi_; }

  /// Returns a line for each state that ranks are in, using the replies that have come so far.
  [[nodiscard]] std::string status() const;

  [[nodiscard]] std::optional<Conclusion> take_conclusion() { return std::exchange(conclusion_, std::nullopt); }

 private:
  struct Rank {
    job::RankState rank_state;  ///< The last unsolicited state that the rank sent.
    int process_id = 0;         ///< It is zero until the rank has initialised.
    int stopped_at = 0;         ///< The last query that found the rank stopped.
    bool exited = false;        ///< Whether it has exited or ended.
    bool wrapper_exited = false;
    bool dead = false;

    [[nodiscard]] bool in_mpi() const {
      return process_id != 0 && !exited && rank_state.activity != job::RankState::Activity::finished;
    }
  };
  struct QueryReply {
    job::RankState rank_state;
    std::string report;
  };

  /// Sums over the ranks that are blocked or have exited.
  struct Totals {
    int ranks = 0;
    int exited = 0;
    int may_wake_externally = 0;
    int long_idle = 0;
    int holding_sends = 0;
    int keeping_job = 0;
    std::uint64_t balance = 0;
    std::int64_t notices = 0;

    void add(const job::RankState& rank_state, bool has_exited, int sign);
  };
  enum class Diagnosis : std::uint8_t { nothing, needs_buffering, deadlock, possible_hang };

  void update(int rank, auto change);
  [[nodiscard]] Diagnosis diagnose(const Totals& totals) const;
  void conclude();
  [[nodiscard]] std::string advice_after_deaths() const;
  [[nodiscard]] std::string report_of(int rank) const;
  [[nodiscard]] std::string reports(bool with_process_ids) const;

  std::vector<Rank> ranks_;
  const RankMap& rank_map_;
  job::HostMap hosts_;
  Totals unsolicited_;
  int in_mpi_ = 0;  ///< The number of ranks that are in MPI.
  std::int64_t notice_count_ = 0;
  int query_ = 0;
  bool query_is_new_ = false;
  std::map<int, QueryReply> replies_;  ///< The replies to the latest query, by rank.
  bool proved_ = false;                ///< Whether the last full set of replies proved a deadlock.
  std::optional<Conclusion> conclusion_;
  std::array<bool, 4> reported_{};  ///< Whether each Diagnosis has been reported, which happens only once.
};

}  // namespace starling::launcher
