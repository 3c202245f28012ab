// mpiexec as the job's one supervisor (job/supervision/supervisor.hpp), which has every rank for its own and reaches
// them through the daemons. It also judges whether ranks can reach one another, and gathers the status of a family.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "job/supervision/status_server.hpp"
#include "job/supervision/supervisor.hpp"
#include "launcher/daemons/job_description.hpp"
#include "launcher/diagnosis/failure_tracker.hpp"
#include "launcher/diagnosis/reachability.hpp"
#include "launcher/family/relatives.hpp"

namespace starling::launcher {

class JobSupervisor final : private job::Supervisor::Environment {
 public:
  using PrintLine = std::function<void(std::string_view text)>;

  /// `relatives` may be null.
  JobSupervisor(const JobDescription& description, base::Clock::time_point started, Subtree& root, Relatives* relatives,
                FailureTracker& failures, PrintLine print_line);

  [[nodiscard]] job::Supervisor& supervisor() { return supervisor_; }

  /// Until this call a status waits for no rank.
  void ranks_started() { ranks_started_ = true; }

  /// Sees each message that comes up the tree.
  void handle(const TreeMessage& message);

  void watch(PollSet& poll_set) const;
  void serve(const PollSet& poll_set);
  /// Acts on what has been handled and served.
  void advance();

  void ask_for_status();
  /// The last status of the ranks, and of the jobs that they have spawned. There is none while one is being gathered.
  [[nodiscard]] const std::optional<std::string>& status() const { return status_; }

 private:
  void send_up(const job::LinkMessage& /*message*/) override {}
  void send_down(const job::LinkMessage& message) override;
  void print(std::string_view text) override { print_line_(text); }
  void end_job(std::string reason) override { failures_.failed(1, std::move(reason)); }

  void handle_rank_state(int rank, std::string_view bytes);
  void try_to_finish_status();

  const Plan& plan_;
  const RankMap& rank_map_;
  job::HostMap hosts_;
  base::Clock::time_point started_;
  Subtree& root_;
  Relatives* relatives_;
  FailureTracker& failures_;
  PrintLine print_line_;
  job::Supervisor supervisor_;
  Reachability reachability_{rank_map_};
  std::optional<job::StatusServer> status_server_;  ///< In a family, only the first mpiexec has one.
  bool ranks_started_ = false;

  OptionalDeadline status_due_;            ///< It is set while a status is being gathered.
  std::optional<std::string> own_status_;  ///< This job's part of that.
  std::optional<std::string> status_;
};

}  // namespace starling::launcher
