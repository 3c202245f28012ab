// Withholds from a program's ranks the variables of mpiexec's that -genvlist and the like leave out.
//
// A list never withholds what a login would set, what a scheduler has set, or a setting, since the ranks need those to
// run where they were meant to.
#pragma once

#include "job/starter.hpp"
#include "launcher/options/plan.hpp"

namespace starling::launcher {

/// The starter must have been made for the application, in the present environment.
void limit_inheritance(const Application& application, job::Starter& starter);

}  // namespace starling::launcher
