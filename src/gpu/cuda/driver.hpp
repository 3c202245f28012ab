// NVIDIA's GPUs, through the CUDA driver's API.
#pragma once

#include <memory>

#include "base/shared_library.hpp"
#include "gpu/driver.hpp"

namespace starling::gpu::cuda {

std::unique_ptr<Driver> make_driver(const base::SharedLibrary& library);

}  // namespace starling::gpu::cuda
