// Validation of the settings, and the messages about them, when MPI starts.
#pragma once

#include <string>

namespace starling::tool {

/// Throws if any setting has a bad value, even one that this program may never read. On the first call, rank 0 also
/// warns of misspelt variable names, unless its job was spawned and so has inherited them.
void validate_settings();

/// Prints the line that STARLING_VERBOSE asks for. MPI_COMM_WORLD must exist.
void print_banner(std::string (*library_version)());

}  // namespace starling::tool
