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
  tags,
  time_stamps,
  output_folder,
  mapping,
  ranking,
  binding,
  cpu_set,
  pinning,
  pinning_domain,
  pinning_list,
  pinning_exclusions,
};

/// Returns the variable that decides the aspect, if any of them has a value.
std::optional<base::ForeignVariable> deciding_variable(LaunchAspect aspect, const base::VariableLookup& lookup);

/// Whether mpiexec knows this variable.
bool is_launch_variable(std::string_view name);

/// Returns the sorted names of the other MPIs' variables in the environment that have no effect on this process's job.
std::vector<std::string> ignored_foreign_variables();

}  // namespace starling::job
