// All that a host must know to run its part of a job and to start the hosts below it. It is the same for every host.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "job/control_socket.hpp"
#include "launcher/events/tree_message.hpp"
#include "launcher/options/plan.hpp"
#include "launcher/placement/rank_map.hpp"
#include "launcher/schedulers/allocation.hpp"
#include "launcher/stdio/stdio_pipe.hpp"

namespace starling::launcher {

/// What the ranks on mpiexec's own host inherit from it. Ranks on other hosts must be given the same.
struct ProcessContext {
  std::vector<std::string> environment;
  std::string folder;
  int file_mask = 0;
  job::Cpus cpus{};  ///< These are only for a daemon on mpiexec's own host.
};

struct JobDescription {
  /// Other hosts get only the parts of the plan that they act on. The lists of hosts, the time limits and the options
  /// for output concern only mpiexec.
  Plan plan;
  RankMap rank_map;
  std::uint64_t job_id = 0;
  std::vector<Destination> destinations{};
  std::uint64_t family = 0;  ///< See job::Job.

  // The remaining members are empty for a job that stays on mpiexec's host.
  std::string mpiexec{};  ///< The path of mpiexec, which is the same on every host.
  ProcessContext context{};
  /// The scheduler that starts the daemons. If there is none, ssh or the plan's remote shell does.
  Scheduler scheduler = Scheduler::none;
  /// With a scheduler, this has an entry for each host. The first has the name by which the others know this one.
  std::vector<Node> nodes{};
  /// Under Slurm, this says where each host's daemon is waiting for its parent. The first entry is not used.
  std::vector<job::Invitation> invitations{};
  /// The host whose ranks run where mpiexec does. It is not 0 if they have been given to a daemon in a job step.
  int host_beside_mpiexec = 0;
  /// Where mpiexec offers its standard input, if the rank that reads it has a daemon on mpiexec's own host.
  std::string input_socket{};
  /// If the job tolerates failures, the secret of each daemon's port is derived from this. See lease_terms.hpp.
  std::string rejoining_secret{};

  /// The host of the rank that reads standard input. If no rank does, it is mpiexec's, so that nothing is forwarded.
  [[nodiscard]] int input_host() const {
    return plan.input_rank ? job::HostMap(rank_map.runs).host_of(job::Process{*plan.input_rank}) : 0;
  }
};

/// Describes the job that this process is to launch. Throws an Error if the hosts cannot be read or do not hold the
/// ranks.
JobDescription describe_job(Plan plan);

std::string encode(const JobDescription& description);
/// Throws an Error unless the bytes are a description whose parts are consistent.
JobDescription decode_description(std::string_view bytes);

/// Throws an Error if a message from another host names a rank, a host or a stream that the job does not have.
void validate_message(const JobDescription& description, const TreeMessage& message);

}  // namespace starling::launcher
