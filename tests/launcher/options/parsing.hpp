// Parses a command line that is given as one text, and shows what it asks for.
#pragma once

#include <string>
#include <string_view>

#include "launcher/options/command_line.hpp"

namespace starling::test {

/// The words have spaces between them. Any file that -configfile names has the given text.
launcher::CommandLine parse_text(std::string_view text, std::string_view config_file = "");

/// Returns a word for each way in which the parsed line differs from that of a program alone, or "!" and the Error.
/// " : " separates the programs, whose commands are left out if they are "x".
std::string outcome_of(std::string_view text, std::string_view config_file = "");

}  // namespace starling::test
