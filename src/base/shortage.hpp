// Words for running out of descriptors or memory, which name the limit that the user could raise.
#pragma once

#include <string>

namespace starling::base {

/// What the system says of an errno, and which of this process's limits may be behind it.
std::string explain(int error_number);

/// As by `ulimit -v`, which counts a mapping whether or not it is used.
bool address_space_is_limited();

/// The sentence for std::bad_alloc. It allocates nothing.
const char* lack_of_memory();

}  // namespace starling::base
