// Detects a buffer on a GPU that breaks the mpi_assert_memory_alloc_kinds of its communicator, window or file.
#pragma once

#include "comm/asserted_memory_kinds.hpp"
#include "gpu/driver.hpp"

namespace starling::check {

/// Called for every buffer of the current MPI call that has been located.
void check_memory_kind(const gpu::Location& location, const comm::AssertedMemoryKinds& assertion);

}  // namespace starling::check
