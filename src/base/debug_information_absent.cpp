// Takes the place of debug_information.cpp in a build without libbacktrace.
#include "base/debug_information.hpp"

namespace starling::base {

std::vector<Frame> look_up_debug_information(std::uintptr_t /*address*/) { return {}; }

}  // namespace starling::base
