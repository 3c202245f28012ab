// The course of STARLING_PROFILE and STARLING_TRACE in a rank: when its recorder (recorder.hpp) starts and stops, and
// how the job writes the files in MPI_Finalize. If the job never gets there, its supervisor writes them.
#pragma once

#include "comm/communicator.hpp"

namespace starling::tool::profile {

/// Whether a profile or a trace was requested. The first call reads the settings.
bool wanted();

// These are called at the end of MPI_Init and of MPI_Session_init. They throw at rank 0 if a file is not writable.
void start_world();
void start_session();

/// Called at the end of MPI_Session_finalize.
void stop_session();

/// MPI_Pcontrol.
void control(int level);

/// Called at the start of MPI_Finalize.
void stop_world();

/// Gathers the recordings and writes the files. Every survivor calls this, after the program has finished
/// communicating.
void write(comm::Communicator& survivors);

}  // namespace starling::tool::profile
