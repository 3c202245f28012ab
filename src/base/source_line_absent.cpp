// Takes the place of source_line.cpp in a build without libbacktrace.
#include "base/source_line.hpp"

namespace starling::base {

SourceLine source_line_of(std::uintptr_t /*address*/) { return {}; }

}  // namespace starling::base
