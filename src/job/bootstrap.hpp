// Bootstrap under a PMI or PMIx launcher. It gives the ranks what Starling's mpiexec would have given them: a job id, a
// map of hosts, and shared memory.
//
// The first rank of each node is its leader. It listens on a Unix socket, and puts a bootstrap card with the socket's
// name and its network namespace. After one fence a rank reads at most four cards, whatever the job's size: rank 0's
// for the id, its leader's for the socket, and those of a sample, which is the first two ranks that have a node in
// common.
//
// If the sample cannot share memory, as with a container for each rank, every rank concludes that it has a host of its
// own. Otherwise each rank connects to its leader, which collects the CPUs of all and replies with the host's shared
// memory. A rank that cannot reach its leader fails.
//
// That connection stays open, because the leader supervises the node's ranks (supervision/supervisor_thread.hpp). Under
// srun the leader's own death must be noticed too, even if the job has no other node. So there the node's second rank
// also runs a supervisor, which has no ranks and is the leader's child in the tree.
#pragma once

#include <optional>

#include "base/channel.hpp"
#include "job/job.hpp"
#include "job/process_manager.hpp"
#include "job/supervision/host_supervisor.hpp"

namespace starling::job {

struct BootstrapConnections {
  std::optional<base::Channel> leader;  ///< A leader has none.
  /// This is empty unless the rank is to run a supervisor. A leader's own connection is yet to be added.
  std::optional<HostSupervisor::Connections> supervised;
};

/// Fills in the rest of a job whose rank and size are known. Every rank must call it.
BootstrapConnections bootstrap(ProcessManager& manager, Job& job, bool under_srun);

}  // namespace starling::job
