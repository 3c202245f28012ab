// What a compiler wrapper makes of its arguments: a command to run, or the answer to a build system's question.
#pragma once

#include <string>

#include "wrappers/options.hpp"
#include "wrappers/toolchain.hpp"

namespace starling::wrappers {

struct CompilerCommand {
  CommandWords words;
  bool only_show = false;  ///< Whether the words are to be printed rather than run.
};

/// `prefix` is the folder that holds include/ and lib/.
CompilerCommand make_command(const Toolchain& toolchain, const std::string& prefix, const Options& options);

/// One line that a shell splits into these words again.
std::string quoted(const CommandWords& words);

}  // namespace starling::wrappers
