// What the suites whose names start with GpuStandIn ask of the stand-in driver. A run on a real GPU filters them out.
#pragma once

#include <cstdint>

#include "cuda_driver.hpp"
#include "support/checks.hpp"
#include "support/gpu_memory.hpp"

namespace mpi_test {

inline const cuda_driver::Driver& stand_in() {
  gpu_count();
  if (!cuda_driver::driver().is_stand_in()) fail("this test needs the stand-in for the CUDA driver");
  return cuda_driver::driver();
}

/// Counts this process's calls of one of the driver's functions from now on. Null stands for all of them.
class CallCounter {
 public:
  explicit CallCounter(const char* function) : function_(function), before_(stand_in().call_count(function)) {}

  [[nodiscard]] int calls() const { return static_cast<int>(stand_in().call_count(function_) - before_); }

 private:
  const char* function_;
  std::int64_t before_;
};

}  // namespace mpi_test
