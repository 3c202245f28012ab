// The environment of the ranks that a daemon starts. It is mpiexec's, except for what the scheduler that started the
// daemon has set for the daemon's own node, such as the GPUs to use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launcher/schedulers/allocation.hpp"

namespace starling::launcher {

struct DaemonPlace {
  int component = 0;            ///< The node's component in a heterogeneous Slurm job.
  bool beside_mpiexec = false;  ///< Whether mpiexec runs on the same node, so that its choice of GPUs applies.
};

// Each entry has the form "NAME=VALUE".

/// Whether a scheduler may give this variable another value on each node.
bool is_set_for_each_node(std::string_view entry);

std::vector<std::string> rank_environment(Scheduler scheduler, DaemonPlace place,
                                          const std::vector<std::string>& of_mpiexec,
                                          const std::vector<std::string>& of_daemon);

}  // namespace starling::launcher
