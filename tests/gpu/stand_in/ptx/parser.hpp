// Reads a module of PTX that has one kernel, with 64-bit addresses.
#pragma once

#include <string_view>

#include "ptx/program.hpp"

namespace stand_in::ptx {

/// Throws Invalid, with the line at fault.
Program parse(std::string_view text);

}  // namespace stand_in::ptx
