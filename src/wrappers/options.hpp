// Sorts a wrapper's arguments into the compiler's and its own, which are those of Open MPI's, MPICH's and Intel MPI's
// wrappers. Each of those does what it does there, or is accepted because it would change nothing, or is refused with
// what to use instead.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "wrappers/language.hpp"

namespace starling::wrappers {

struct Options {
  CommandWords passed_on;
  std::string_view compiler_option;  ///< Empty unless the compiler was named, as with "-cc=".
  std::string compiler;
  std::optional<std::string> topic;  ///< What follows "--showme:".
  bool show = false;
  bool echo = false;
  bool links = false;  ///< Whether the command links, and is to have MPI's libraries.
  bool rpath = true;
};

/// Throws an Error for an option that is refused.
Options parse_options(const CommandWords& arguments, const Language& language);

}  // namespace starling::wrappers
