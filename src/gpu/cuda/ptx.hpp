// The kernels of gpu/kernels.hpp in PTX, NVIDIA's virtual instruction set, which the driver compiles for whichever GPU
// there is. Each variant is written when it is first needed, so building Starling takes no compiler for GPUs.
//
// Each text is a module with one entry, whose first parameter is the number of threads that have work.
#pragma once

#include <string>

#include "gpu/kernels.hpp"

namespace starling::gpu::cuda {

inline constexpr const char* entry_name = "starling_kernel";

/// The other parameters are the two CopyOperands, the source first.
std::string copy_kernel(int word_size);

/// The other parameters are the addresses of the left operand, the right operand and the result.
std::string reduction_kernel(ReductionKernel::Variant variant);

}  // namespace starling::gpu::cuda
