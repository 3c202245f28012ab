// The compiler that a wrapper runs, and what it is given besides Starling's folders and the user's arguments.
#pragma once

#include <string>

#include "wrappers/language.hpp"
#include "wrappers/options.hpp"

namespace starling::wrappers {

/// The compilers that need flags of their own.
enum class Family { other, gfortran, flang };

struct Toolchain {
  CommandWords compiler;
  std::string named_by{};  ///< The option or variable that named the compiler. It is empty for the default one.
  Family family = Family::other;
  CommandWords compile_flags{};
  CommandWords link_flags{};  ///< They come before Starling's libraries.
  CommandWords libraries{};
  CommandWords last_link_flags{};  ///< They come after Starling's libraries.
};

/// The compiler is the first that the options and the environment name, or else the default.
Toolchain find_toolchain(const Language& language, const Options& options, const std::string& default_compiler,
                         Family default_family);

}  // namespace starling::wrappers
