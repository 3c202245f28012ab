// STARLING_PROFILE records what each rank has called and sent, and rank 0 writes the result in MPI_Finalize.
// docs/profiling.md has the format. The traffic between ranks comes from the same counters as MPI_T's variables.
#pragma once

#include "base/clock.hpp"
#include "comm/communicator.hpp"
#include "tool/profiled_call.hpp"

namespace starling::tool::profile {

/// Whether a profile was requested. The first call reads the setting.
bool wanted();

/// Called after MPI_Init. Throws at rank 0 if the file is not writable.
void start();

/// MPI_Pcontrol.
void control(int level);

bool recording();

SiteNumber number_of(const char* procedure);

/// The time of a nested call is already included in that of the outer call, and is not added to the total.
void count_call(SiteNumber site, base::Clock::duration time, bool nested);
void count_bytes(SiteNumber site, Volume volume, bool is_message);

/// Called at the start of MPI_Finalize.
void stop();

/// Gathers and writes the profile. Every survivor calls this, after the program has finished communicating.
void write(comm::Communicator& survivors);

}  // namespace starling::tool::profile
