// The daemon, which is mpiexec on a host other than the user's, or in a Slurm job step. It is a node of the daemon tree
// with one link to its parent, and listens on no port once it has that. When its parent is gone or silent, it kills its
// part of the job. In a job that tolerates failures it waits to be called by mpiexec instead (lease_terms.hpp).
#pragma once

#include <span>
#include <string_view>

namespace starling::launcher {

/// `words` are the arguments after the daemon's option. Returns the exit code, when nothing of the job is left on this
/// host.
int run_daemon(std::span<const std::string_view> words);

}  // namespace starling::launcher
