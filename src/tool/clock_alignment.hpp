// The job's clock, on which the ranks' samples and traces meet. It is the first rank's time of day, without its steps.
#pragma once

#include "comm/communicator.hpp"
#include "recording/layout.hpp"

namespace starling::tool::profile {

/// Takes this host's own time of day for the job's clock, which is as good as the hosts' time service.
recording::ClockReading read_own_clock();

/// Measures how far the job's clock is from this host's, by Cristian's algorithm along a binomial tree of the hosts.
/// Each step may be wrong by half of its shortest round trip. The ranks of a host get the same result.
///
/// Every rank of `comm` calls it, with its previous reading. A rank that cannot be reached keeps that.
recording::ClockReading align_clock(comm::Communicator& comm, recording::ClockReading previous);

}  // namespace starling::tool::profile
