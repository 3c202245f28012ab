// Completes a plan from the variables that decide a launch: Starling's settings, and the other MPIs' variables that
// job/foreign_variables.hpp lists. They may be in mpiexec's environment, or be given to the whole job by options.
//
// An option wins over a setting, and a setting over another MPI's variable. Since a site's modules may have set the
// last, a value that cannot be followed draws a warning and is no error.
#pragma once

#include <string_view>

#include "launcher/options/launch_request.hpp"

namespace starling::launcher {

void apply_launch_variables(LaunchRequest& request);

/// These read values that an option and a variable have in common. An Error names `owner`.
void read_timeout(std::string_view text, std::string_view owner, LaunchRequest& request);
/// Returns the full name of one of the launchers of MPICH and Intel MPI.
std::string_view read_launcher(std::string_view text, std::string_view owner);

}  // namespace starling::launcher
