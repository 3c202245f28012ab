// The commands with which PBS, LSF, Grid Engine and Flux start a process on a node of the allocation, where the
// scheduler then accounts for it and holds it to the job's limits.
//
// Their standard streams are of no use for a link: pbs_tmrsh has none, and flux exec cuts its output at a zero byte.
#pragma once

#include <string>
#include <vector>

#include "launcher/schedulers/allocation.hpp"

namespace starling::launcher {

/// Whether this is one of those schedulers, and its command is installed.
bool has_remote_start(Scheduler scheduler);

/// Returns the command that runs the words, exactly as they are, on the node.
std::vector<std::string> remote_start_command(Scheduler scheduler, const Node& node,
                                              const std::vector<std::string>& words);

}  // namespace starling::launcher
