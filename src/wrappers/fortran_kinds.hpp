// What mpifort does about the flags that change kinds, where the library (bindings/fortran/kinds.hpp) needs its help.
#pragma once

#include <string>

#include "wrappers/toolchain.hpp"

namespace starling::wrappers {

/// May add to the command, and print a note.
void allow_for_kind_flags(CommandWords& command, Family family, bool links, const std::string& prefix);

}  // namespace starling::wrappers
