// NVIDIA's GPUs, through the CUDA driver's API.
#pragma once

#include <memory>

#include "base/shared_library.hpp"
#include "gpu/driver.hpp"

namespace starling::gpu::cuda {

std::unique_ptr<Driver> make_driver(const base::SharedLibrary& library);

/// Whether the calling thread has a context. The driver is one that `make_driver` returned.
bool has_current_context(const Driver& driver);

}  // namespace starling::gpu::cuda
