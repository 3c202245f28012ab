// Parses mpiexec's arguments, and the variables that stand for options, into a plan. An Error names what is wrong.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/options/plan.hpp"

namespace starling::launcher {

struct CommandLine {
  /// With `map`, the ranks' hosts are shown and nothing is started.
  enum class Action { launch, map, help, version };

  Action action = Action::launch;
  Plan plan;  ///< For a launch or a map, the plan has at least one application, and each has a program.
  std::vector<std::string> warnings;
};

/// Returns the text of the file that -configfile names.
using ConfigFileReader = std::function<std::string(const std::string& path)>;
std::string read_config_file(const std::string& path);

CommandLine parse_command_line(std::span<const std::string_view> words,
                               const ConfigFileReader& read_file = read_config_file);

}  // namespace starling::launcher
