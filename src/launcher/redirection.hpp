// Making a program load Starling in place of the MPI that it was built for. audit.c does it, from inside the loader.
//
// A program that would load this Starling anyway is left alone. Any other may be a script, or may dlopen an MPI.
#pragma once

#include "job/starter.hpp"

namespace starling::launcher {

void redirect_loading(job::Starter& starter);

}  // namespace starling::launcher
