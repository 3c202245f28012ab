// How a job that tolerates failures finds and fences a lost host, and mends the daemon tree. HostMonitor is mpiexec's
// side, and HostLease is a daemon's.
//
// Leases. A daemon sends mpiexec a `pulse` with the time on its own clock, and mpiexec echoes that time in a `lease`.
// The host's ranks may run until the lease's length after it, and are then killed. mpiexec gives a host up only after a
// longer silence than that, and never answers it again. So the ranks of a host that has been given up are dead.
//
// Rejoining. Every daemon listens on a port. Long before a lease ends, mpiexec calls a silent host there, and the
// daemon then becomes a child of mpiexec with no branches. So does each of the daemons below it.
//
// Delivery. A daemon that dies takes with it the messages that it was relaying. So each host numbers its messages to
// mpiexec, and mpiexec numbers its own to the hosts. The sender keeps a message until a pulse or a lease acknowledges
// it, and sends it again on a new link. The receiver drops those that it has had.
#pragma once

#include <string>

#include "base/text.hpp"
#include "job/control_keys.hpp"
#include "launcher/daemons/job_description.hpp"
#include "launcher/events/running_clock.hpp"

namespace starling::launcher {

struct LeaseTerms {
  explicit LeaseTerms(const Plan& plan) : timeout(plan.host_timeout()) {}

  RunningClock::Time timeout;
  RunningClock::Time tick = timeout / 16;       ///< The time between two pulses.
  RunningClock::Time call_after = timeout / 4;  ///< The silence after which a host is called, and a call's time limit.
  RunningClock::Time length = timeout * 7 / 8;  ///< The rest of the timeout is for killing the ranks.
};

inline std::string rejoining_secret(const JobDescription& description, int host) {
  return job::derive_secret(description.rejoining_secret, base::format("host {} rejoins", host));
}

}  // namespace starling::launcher
