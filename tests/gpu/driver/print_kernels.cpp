// Prints every variant of both kernels, with a form feed after each.
#include <iostream>

#include "gpu/cuda/ptx.hpp"

int main() {
  using namespace starling::gpu;
  using enum ReductionKernel::Operator;
  using enum ReductionKernel::Encoding;
  for (int size = 1; size <= CopyKernel::widest_word; size *= 2) std::cout << cuda::copy_kernel(size) << '\f';

  const auto print = [](ReductionKernel::Variant variant) { std::cout << cuda::reduction_kernel(variant) << '\f'; };
  for (std::uint8_t size = 1; size <= 8; size *= 2) {
    for (const auto which :
         {sum, product, min, max, bitwise_and, bitwise_or, bitwise_xor, logical_and, logical_or, logical_xor}) {
      print({which, signed_integer, size});
      print({which, unsigned_integer, size});
    }
    for (const auto which : {sum, product, complex_product, min, max}) {
      if (size >= 2) print({which, ieee, size});
      if (size == 2) print({which, bfloat, size});
    }
  }
}
