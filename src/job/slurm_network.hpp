// How the tasks of a Slurm job step reach one another on the network that Slurm itself uses. A node's name in Slurm
// need not resolve, but every task is told the address of srun's host, and already has a route to it.
#pragma once

#include <string>

#include "job/control_socket.hpp"

namespace starling::job {

/// Returns this host's address on the route to srun, or its name if there is no such route.
std::string address_towards_srun();

/// A task on srun's own host may know itself only by a loopback address. This replaces such an address with the one by
/// which the calling task knows that host.
Invitation as_seen_by_this_task(Invitation invitation);

}  // namespace starling::job
