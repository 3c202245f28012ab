// The files of -configfile and --app, in which each line is one part of a command line.
//
// Blanks separate the words. Single or double quotes keep a word together, a "#" at the start of a word or a "//"
// begins a comment, and a backslash at the end of a line continues it. Nothing is expanded.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace starling::launcher {

struct ConfigLine {
  int number = 0;  ///< Of its first line in the file.
  std::vector<std::string> words{};
};

/// Returns the lines that have any words.
std::vector<ConfigLine> parse_config_file(std::string_view text, std::string_view path);

}  // namespace starling::launcher
