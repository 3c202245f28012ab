// The one Slurm job step in which all the daemons run, each with everything that the job has on its node.
//
// srun's standard input reaches all its tasks or one, so it cannot carry a link for each. Instead each daemon prints
// where it listens, and its parent in the tree then calls it. All those calls go towards compute nodes, so a login
// node's firewall is not in the way.
//
// Slurm encrypts neither a step's arguments nor its output. So mpiexec and each daemon tell each other only their
// public keys, from which both compute the secret for that daemon's link.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "launcher/daemons/job_description.hpp"
#include "launcher/stdio/helper_command.hpp"

namespace starling::launcher {

class JobStep {
 public:
  /// Starts srun.
  explicit JobStep(const JobDescription& description);

  /// Returns false if srun ends, or the deadline passes, before every daemon is waiting. abandon() must then follow.
  [[nodiscard]] bool await_daemons(base::Clock::time_point deadline);
  /// Ends the step, and returns why the job could not start.
  [[nodiscard]] std::string abandon();

  /// There is one for each host of the job, and the first is empty.
  [[nodiscard]] const std::vector<job::Invitation>& invitations() const { return invitations_; }

  /// Waits for the step to end after its daemons have, and ends it if it does not. Returns what srun has said, if it
  /// has failed.
  [[nodiscard]] std::optional<std::string> finish(bool job_succeeded);

 private:
  using Place = std::pair<int, std::string>;  ///< A component and a node's name.

  void read_announcement(std::string_view line);
  /// Returns false if srun had to be told to end.
  bool end_within(std::chrono::seconds grace);

  const job::KeyPair key_pair_;
  std::map<Place, int> awaited_;  ///< The hosts whose daemons have yet to announce themselves.
  std::vector<job::Invitation> invitations_;
  HelperCommand srun_;
};

}  // namespace starling::launcher
