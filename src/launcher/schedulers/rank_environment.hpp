// The environment of the ranks that a daemon starts. It is mpiexec's, except for what the scheduler that started the
// daemon has set for the daemon's own node, such as the GPUs to use.
#pragma once

#include <string>
#include <vector>

#include "launcher/schedulers/allocation.hpp"

namespace starling::launcher {

/// Each entry has the form "NAME=VALUE". `component` is the node's in a heterogeneous Slurm job.
std::vector<std::string> rank_environment(Scheduler scheduler, int component,
                                          const std::vector<std::string>& of_mpiexec,
                                          const std::vector<std::string>& of_daemon);

}  // namespace starling::launcher
