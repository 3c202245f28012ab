// The requests, messages and handles that a program leaves behind.
//
// They are counted as the process exits, and not in MPI_Finalize: an info object may be freed after that, and a
// message that has come by then may be for a session that is still to begin.
#pragma once

#include "base/object.hpp"
#include "check/findings.hpp"

namespace starling::check {

/// The user has been given a handle for the object, which is theirs to free.
void note_origin(const base::Object& object, const CallSite& site);

/// This thread is in MPI_Finalize or MPI_Session_finalize.
void note_finalization();

}  // namespace starling::check
