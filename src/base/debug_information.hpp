// What this process's symbol tables and debug information say about an address of code, as libbacktrace reads them.
#pragma once

#include <cstdint>
#include <vector>

#include "base/frame.hpp"

namespace starling::base {

/// Gives the function, file and line of each inlined call at the address, innermost first, and then those of the
/// function that holds them.
std::vector<Frame> look_up_debug_information(std::uintptr_t address);

}  // namespace starling::base
