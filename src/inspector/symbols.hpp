// What the symbol tables and the debug information of another process's objects say, as libdw reads them.
#pragma once

#include <elfutils/libdwfl.h>

#include <vector>

#include "base/frame.hpp"

namespace starling::inspector {

base::CodeOwner owner_of(Dwfl_Module* object);

/// One frame, or several if calls were inlined there, innermost first. The answer is kept for the next process that has
/// the same object, so the ranks of a host cost one reading of the debug information. One thread may call it at a time.
const std::vector<base::Frame>& frames_at(Dwfl_Module* object, Dwarf_Addr address);

/// Returns zero unless the object defines the symbol.
Dwarf_Addr address_of(Dwfl_Module* object, std::string_view symbol);

}  // namespace starling::inspector
