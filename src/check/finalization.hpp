// The checker's part of MPI_Finalize and MPI_Session_finalize.
#pragma once

#include "job/group.hpp"

namespace starling::check {

/// `session` is null for the world model. This does nothing unless checking is enabled.
void before_finalization(const job::SessionBase* session);

}  // namespace starling::check
