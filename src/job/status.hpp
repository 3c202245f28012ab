// How `starling status` reaches a running job.
//
// Starling's mpiexec listens on an abstract Unix socket, whose name the kernel lists. Under another launcher the leader
// of each host does. A connection from the same user is itself the request. The answer is a StatusReply with a file of
// text attached.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
#include <string>

#include "base/text.hpp"

namespace starling::job {

/// What the names of this user's sockets begin with. The job's id follows, and then a hyphen and a random number.
inline std::string status_socket_prefix() { return base::format("starling-status-{}-", ::geteuid()); }

struct StatusReply {
  std::uint64_t size = 0;  ///< The size of the attached text, in bytes.
};

}  // namespace starling::job
