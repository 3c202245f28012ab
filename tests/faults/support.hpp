// What the tests of fault tolerance start from. Errors are returned, so every call's result must be looked at.
#pragma once

#include <chrono>

#include "support/harness.hpp"

namespace mpi_test {

[[noreturn]] void die();

/// A timer kills this process, and so most likely inside MPI.
void die_after(std::chrono::microseconds delay);

inline void expect_success(int code, Where where = Where::current()) { expect_equal(code, MPI_SUCCESS, where); }

/// The victim dies once every other rank has told it to, so that whatever they did before is over.
void kill_rank(int victim);

}  // namespace mpi_test
