// What the options have asked for so far, from which command_line.cpp makes the plan.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/options/command_line.hpp"

namespace starling::launcher {

struct LaunchRequest {
  /// The variables that -x has given to one program, as in Open MPI 5.
  struct Exports {
    std::vector<job::Variable> variables;
    std::vector<std::string> inherited;
  };

  CommandLine line;

  // These are for the program that follows.
  Application application;
  Exports exports;
  int literal_words = 0;  ///< How many words of the program and its arguments are taken literally, even ":".

  // These are for all the programs.
  std::vector<job::Variable> variables;
  std::vector<std::string> exported;  ///< The names that -x has given without a value.
  Inheritance inheritance;
  std::string directory;
  std::string search_path;

  std::string config_file;
  bool in_config_file = false;
  // The plan does not show that these were given, if their values are the defaults.
  bool has_mapping = false;
  bool has_timeout = false;
  std::optional<int> cores_per_rank;  ///< The value of --cpus-per-proc.
  bool orders_cpu_set = false;        ///< Whether the ranks are to take the CPUs of the set one each.

  Plan& plan() { return line.plan; }
  PlacementPolicy& policy() { return line.plan.policy; }
  void set_variable(std::string name, std::string_view value) {
    variables.push_back({std::move(name), std::string(value)});
  }
};

}  // namespace starling::launcher
