// What differs between the wrappers: the options and variables that name the compiler and add to its flags, in Starling
// and in the other MPIs, and the libraries to link.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/setting.hpp"

namespace starling::wrappers {

using CommandWords = std::vector<std::string>;

struct Language {
  // What names the compiler, in order of precedence.
  std::vector<std::string_view> compiler_options;  ///< Each ends with "=".
  const base::TextSetting* compiler_setting;
  std::vector<const char*> compiler_variables;

  std::vector<const char*> flag_variables;
  CommandWords libraries;
  bool has_kinds = false;  ///< Whether a compiler's flags can change the sizes of its types.
};

Language c_language();
Language cxx_language();
Language fortran_language();

}  // namespace starling::wrappers
