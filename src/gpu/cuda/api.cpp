#include "gpu/cuda/api.hpp"

#include "gpu/driver.hpp"

namespace starling::gpu::cuda {

void Api::require_complete() const {
  if (!missing_) return;
  throw Error(ErrorClass::other,
              base::format("the CUDA driver has no {}. Device buffers need a driver for CUDA 12.1 or later", missing_));
}

void Api::fail_call(std::string_view name, Result result) const {
  const char* text = nullptr;
  if (!get_error_string.attempt(result, &text)) text = "unknown error";
  const std::string sentence = base::format("the CUDA driver's {} failed: {} (error {})",
                                            name.substr(0, name.find("_v")), text, static_cast<int>(result));
  if (result == Result::jit_compiler_not_found || result == Result::jit_compilation_disabled) {
    throw NoKernels(ErrorClass::other, sentence);
  }
  throw Error(result == Result::out_of_memory ? ErrorClass::no_mem : ErrorClass::other, sentence);
}

}  // namespace starling::gpu::cuda
