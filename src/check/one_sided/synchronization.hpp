// The checked forms of the calls in rma/synchronization.hpp, and of MPI_Win_free. Each does the call's work too.
//
// A call counts as completing its accesses when it is entered, so that no other thread's access can seem to be
// concurrent with one that the program knows to be complete.
#pragma once

#include "rma/synchronization.hpp"

namespace starling::check {

// Active target. At the end of an epoch each origin sends its log to each target, which compares the logs.
void fence(rma::Window& window, rma::Assertions assertions);
void post(rma::Window& window, const job::Group& origins, rma::Assertions assertions);
void start(rma::Window& window, const job::Group& targets, rma::Assertions assertions);
void complete(rma::Window& window);
void wait(rma::Window& window);
bool test(rma::Window& window);

// Passive target. The logs are compared in the next barrier (conflicts.hpp), or when the window is freed.
void lock(rma::Window& window, rma::LockType type, int rank, rma::Assertions assertions);
void unlock(rma::Window& window, int rank);
void lock_all(rma::Window& window, rma::Assertions assertions);
void unlock_all(rma::Window& window);
void flush(rma::Window& window, int rank, rma::FlushCompletion completion);
void flush_all(rma::Window& window, rma::FlushCompletion completion);
void sync(rma::Window& window);
void prepare_to_free(rma::Window& window);

}  // namespace starling::check
