// What the library says about itself and its clock.
#pragma once

#include <string>

#include "comm/world.hpp"

namespace starling::bindings {

/// comm::initialize, the line that STARLING_VERBOSE asks for, a spawned job's meeting with its parent,
/// and the start of a profile.
comm::ThreadLevel initialize(comm::ThreadLevel required);

/// comm::finalize, the end of a profile, and a warning if another MPI library has been loaded since initialisation.
void finalize();

/// For the world model or a session. An Error if a setting is bad, or the process has loaded another MPI library too.
void prepare_to_start();

/// MPI_Pcontrol.
int control_profile(int level);

/// It begins with "Starling".
std::string library_version();

double seconds_now();
double seconds_per_tick();

}  // namespace starling::bindings
