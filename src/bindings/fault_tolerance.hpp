// What the calls of ULFM need besides comm/fault_tolerance.hpp.
#pragma once

#include "bindings/handles.hpp"
#include "comm/fault_tolerance.hpp"

namespace starling::bindings {

/// MPIX_Comm_failure_ack.
void acknowledge_all_failures(Communicator& communicator);

/// MPIX_Comm_ishrink. The handle is written at once, since a Fortran binding cannot convert it later, and becomes valid
/// when the request completes.
Ref<Request> start_shrinking(Communicator& parent, MPI_Comm* handle);

}  // namespace starling::bindings
