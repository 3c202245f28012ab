// Mistakes that Open MPI lets pass and that have one clear meaning. Its programs rely on that, so a lenient ABI's
// library does what they mean. STARLING_CHECK still reports each. aliasing.hpp has one more.
#pragma once

#include "bindings/handles.hpp"

namespace starling::rma {
class Window;
}

namespace starling::bindings::leniency {

/// Commits a datatype that the program communicates with, but has not committed.
[[gnu::cold]] void commit(ArgumentName name, const Datatype& type);

/// Returns the C integer to reduce in place of bytes, Fortran's characters or Fortran's integers, if the standard does
/// not define the operation for those. Otherwise returns null.
const Datatype* substitute_type(const Operation& operation, const Datatype& type);

/// Ends the epoch of MPI_Win_lock_all, if it is open on a window that is being freed.
void unlock_all(rma::Window& window);

}  // namespace starling::bindings::leniency
