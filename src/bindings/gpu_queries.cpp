#include "bindings/gpu_queries.hpp"

#include "bindings/abi.hpp"
#include "gpu/drivers.hpp"

namespace starling::bindings {

int to_gpu_type(Argument<int> type) {
  if (type.value != MPIX_GPU_SUPPORT_CUDA && type.value != MPIX_GPU_SUPPORT_ZE && type.value != MPIX_GPU_SUPPORT_HIP) {
    refuse(ErrorClass::arg, type.name(), type.value, "it must be an MPIX_GPU_SUPPORT_ constant");
  }
  return type.value;
}

bool supports_gpu(int type) { return type == MPIX_GPU_SUPPORT_CUDA && gpu::supports(gpu::Vendor::cuda); }

}  // namespace starling::bindings
