// What the ranks' fates mean for the job: whether it is over, its exit code, and the one failure that is reported.
//
// It is told the facts and does nothing itself. The first failure decides, since the later ones mostly follow from it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "launcher/layout.hpp"

namespace starling::launcher {

class Verdict {
 public:
  struct Outcome {
    int exit_code = 0;
    int signal = 0;  ///< If not zero, mpiexec ends by this signal, as its caller expects of an interrupted command.
  };

  /// A report names the rank's host if there are several, or if a signal killed it.
  Verdict(int size, Layout layout)
      : ranks_(size), running_(size), host_names_(std::move(layout.hosts)), hosts_(layout.runs) {}

  /// `round` counts, from one, the MPI programs that the rank has run in a row.
  void initialized(int rank, int round);
  /// Unlike MPI_Init, that asks nothing of the other ranks.
  void began_session(int rank);
  /// Neither the world model nor a session is left.
  void finalized(int rank) { ranks_[rank].in_mpi = false; }
  void aborted(int rank, int exit_code, std::string_view reason);
  /// The rank's MPI program has gone. If that is a failure, the report waits for exited() or settle().
  void left(int rank);
  /// The process that was started for the rank has ended, with this status from waitpid.
  void exited(int rank, int status);
  /// Stops waiting to hear how a rank that left has ended: a wrapper may live on.
  void settle();

  /// A failure that is no rank's doing.
  void failed(int exit_code, std::string text);
  void interrupted(int signal);

  /// Whether whatever still runs should be ended.
  [[nodiscard]] bool over() const { return doomed_ || running_ == 0; }
  [[nodiscard]] Outcome outcome() const { return outcome_.value_or(Outcome{}); }
  /// Gives each report once.
  [[nodiscard]] std::optional<std::string> take_report() { return std::exchange(report_, std::nullopt); }

 private:
  struct Rank {
    int round = 0;  ///< The last in which it initialised.
    bool in_mpi = false;
  };

  /// The text follows the rank's name.
  void blame(int rank, int exit_code, std::string_view text, bool name_host = false);
  void check_attendance();

  std::vector<Rank> ranks_;
  int running_;
  std::vector<std::string> host_names_;
  job::HostMap hosts_;
  int leader_ = 0;               ///< A rank that has reached the highest round.
  std::optional<int> absentee_;  ///< Of the ranks that have exited, one with the lowest round.
  std::optional<int> suspect_;   ///< Was the first to fail, in a way that is not known yet.
  bool doomed_ = false;
  std::optional<Outcome> outcome_;
  std::optional<std::string> report_;
};

}  // namespace starling::launcher
