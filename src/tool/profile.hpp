// STARLING_PROFILE: what each rank has called and sent, which rank 0 writes as it finalises. docs/profiling.md has the
// format. Who sent how much to whom is read from the counters that MPI_T's variables show.
#pragma once

#include "base/clock.hpp"
#include "datatype/units.hpp"

namespace starling::tool::profile {

/// Reads the setting, the first time.
bool wanted();

/// Follows MPI_Init. An Error, at rank 0, if the file could not be written.
void start();

/// MPI_Pcontrol.
void control(int level);

bool recording();

/// The time of a nested call is part of another's.
void count_call(const char* procedure, base::Clock::duration time, bool nested);
void count_bytes(const char* procedure, Bytes size, bool is_message);

/// Comes at the start of MPI_Finalize.
void stop();

/// Every rank calls it, when the program has no more to communicate.
void write();

}  // namespace starling::tool::profile
