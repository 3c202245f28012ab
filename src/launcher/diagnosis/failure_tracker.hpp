// Decides from the ranks' exits and aborts whether the job is over, what its exit code is, and which one failure is
// reported.
//
// It is a state machine with no I/O, to which the launch loop feeds events. The first failure decides, since the later
// ones mostly follow from it.
//
// In a job that tolerates failures, a rank's death is reported but ends nothing. It sets the exit code only if no rank
// survives, or under -disable-auto-cleanup, where it is not reported.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "job/command_settings.hpp"
#include "launcher/placement/rank_map.hpp"

namespace starling::launcher {

class FailureTracker {
 public:
  struct Outcome {
    int exit_code = 0;
    int signal = 0;  ///< If not zero, mpiexec ends by this signal, as its caller expects of an interrupted command.
    bool any_survivor = false;  ///< Whether a rank has finalised, and has not then been killed.
  };

  /// A report names the rank's host if there are several, or if a signal killed it.
  FailureTracker(int size, RankMap rank_map, job::FaultTolerance tolerance = job::FaultTolerance::no)
      : ranks_(size),
        running_(size),
        host_names_(std::move(rank_map.hosts)),
        hosts_(rank_map.runs),
        tolerance_(tolerance) {}

  /// `round` counts, from one, the MPI programs that the rank has run in a row.
  void initialized(int rank, int round);
  /// Unlike MPI_Init, a session does not need the other ranks to initialise too.
  void began_session(int rank);
  /// The rank has finalised the world model and every session.
  void finalized(int rank);
  void aborted(int rank, int exit_code, std::string_view reason);
  /// The rank is about to die of a signal. If its death is reported, the report ends with `stack`.
  void crashed(int rank, std::string stack) { stacks_[rank] = std::move(stack); }
  /// The rank's MPI program has closed its connection. If it had not finalised, the rank becomes the suspect, and the
  /// report waits for exited() or blame_suspect().
  void disconnected(int rank);
  /// The others have been told of the rank's end. Exit statuses may come in another order than these.
  void ended(int rank) { ranks_[rank].end_order = ++ends_; }
  /// The process that was started for the rank has ended, with this status from waitpid.
  void exited(int rank, int status);
  /// Stops waiting for the suspect's exit status, which may not come, because a wrapper may outlive the MPI program.
  void blame_suspect();

  /// The ranks that were still running on a host have died with it. `text` names the host and the cause.
  void host_lost(const std::vector<int>& ranks, std::string_view text);

  /// A job of the same family has ended, and some of its ranks survived.
  void relative_survived(int exit_code);

  /// Records a failure that no rank is to blame for.
  void failed(int exit_code, std::string text);
  void interrupted(int signal);

  /// Whether whatever still runs should be ended.
  [[nodiscard]] bool over() const { return must_end_ || running_ == 0; }
  [[nodiscard]] bool aborting() const { return must_end_; }
  [[nodiscard]] bool in_mpi(int rank) const { return ranks_[rank].in_mpi; }
  [[nodiscard]] Outcome outcome() const;
  /// Returns each report once.
  [[nodiscard]] std::optional<std::string> take_report();

 private:
  struct Rank {
    int round = 0;  ///< The last round in which the rank initialised.
    bool in_mpi = false;
    bool finalized = false;
    bool dead = false;  ///< Whether its death has been tolerated.
    bool exited = false;
    int end_order = 0;  ///< It counts from one, and is zero until ended().
  };

  /// The report consists of the rank's name followed by `text`.
  void blame(int rank, int exit_code, std::string_view text, bool name_host = false);
  [[nodiscard]] std::string name_of(int rank, bool name_host) const;
  /// The stack of the rank's crash, unless an earlier report has had the same one.
  [[nodiscard]] std::string take_stack(int rank);
  void check_missing_init();
  [[nodiscard]] bool tolerant() const { return tolerance_ != job::FaultTolerance::no; }
  void tolerate_exit(int rank, int status);
  /// Records a death, and reports it as the rank's name followed by `text`.
  void tolerate(int rank, int exit_code, std::string_view text, bool name_host = false);
  void tolerate_absences();
  void report_death(int exit_code, std::string text, int end_order = 0);

  std::vector<Rank> ranks_;
  int running_;
  std::vector<std::string> host_names_;
  job::HostMap hosts_;
  job::FaultTolerance tolerance_;
  int most_advanced_ = 0;                     ///< A rank that has reached the highest round.
  std::optional<int> least_advanced_exited_;  ///< Of the ranks that have exited, one with the lowest round.
  std::optional<int> suspect_;                ///< The rank that failed first, while its exit status is still unknown.
  bool must_end_ = false;
  std::optional<Outcome> outcome_;
  std::deque<std::string> reports_;
  std::map<int, std::string> stacks_;
  std::map<std::string, int> reported_stacks_;  ///< Each with the rank whose report had it.
  int ends_ = 0;
  std::optional<int> first_death_code_;
  int first_death_order_ = 0;
  std::optional<int> relatives_code_;  ///< It is set once a relative has ended with survivors.
  std::vector<int> left_early_;        ///< Ranks that have exited with 0, and will be dead if another round needs them.
};

}  // namespace starling::launcher
