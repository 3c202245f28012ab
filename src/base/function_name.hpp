// The short name by which a report calls a function.
#pragma once

#include <string>
#include <string_view>

namespace starling::base {

/// Demangles a symbol of C++ or of a gfortran module. It leaves out the return type, the parameters, long template
/// arguments and the suffixes that compilers give to copies of a function.
std::string function_name(std::string_view symbol);

}  // namespace starling::base
