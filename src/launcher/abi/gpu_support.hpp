// Tells programs that were built for MPICH that they may pass a GPU's memory to MPI.
//
// LAMMPS and PyTorch call none of MPICH's queries, and read only the variable that Cray's MPICH has for this.
#pragma once

#include "job/starter.hpp"

namespace starling::launcher {

/// Sets that variable if this host has a CUDA driver, unless it has a value. The driver is not loaded.
void announce_gpu_support(job::Starter& starter);

}  // namespace starling::launcher
