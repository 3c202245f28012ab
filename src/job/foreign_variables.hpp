// The variables of Open MPI, MPICH and Intel MPI that mpiexec heeds, and the list of those that nothing heeds.
// base/foreign_settings.hpp has the ones that stand for a setting.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/foreign_settings.hpp"

namespace starling::job {

/// What a variable decides about a launch.
enum class LaunchAspect {
  timeout,
  hostfile,
  ranks_per_host,
  launcher,
  remote_shell,
  remote_shell_arguments,
  variable_list,
  variable_list_delimiter,
  mapping,
  ranking,
  binding,
  cpu_set,
  pinning,
  pinning_domain,
  pinning_list,
  pinning_exclusions,
};

struct ForeignVariable {
  std::string name;
  std::string value;
};

/// Returns the variable that decides the aspect, if any of them has a value.
std::optional<ForeignVariable> deciding_variable(LaunchAspect aspect, const base::VariableLookup& lookup);

/// Whether this variable decides some aspect of a launch.
bool decides_launch(std::string_view name, const base::VariableLookup& lookup);

/// Returns the sorted names of the other MPIs' variables in the environment that have no effect on this process's job.
std::vector<std::string> ignored_foreign_variables();

}  // namespace starling::job
