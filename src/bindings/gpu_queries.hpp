// The queries, from MPICH and Open MPI, by which a program asks whether it may pass a GPU's memory to MPI.
#pragma once

#include "bindings/argument.hpp"

namespace starling::bindings {

/// Throws unless the value is an MPIX_GPU_SUPPORT_ constant.
int to_gpu_type(Argument<int> type);

/// Takes an MPIX_GPU_SUPPORT_ constant. This loads the vendor's driver, and works before MPI is initialised.
bool supports_gpu(int type);

}  // namespace starling::bindings
