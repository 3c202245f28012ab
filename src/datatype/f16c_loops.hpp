// Sums and products of binary16 numbers through x86's F16C instructions, which convert eight numbers at once. Compilers
// do not find those instructions for themselves. The results have the bits that Half's arithmetic gives.
#pragma once

#include <cstddef>
#include <cstdint>

#include "datatype/units.hpp"

namespace starling::datatype {

enum class HalfArithmetic : std::uint8_t { sum, product, complex_product };

/// Combines whole vectors, and returns how many bytes that was. It returns 0 on a processor without F16C.
Bytes combine_with_f16c(HalfArithmetic which, const std::byte* left, const std::byte* right, std::byte* result,
                        Bytes size);

}  // namespace starling::datatype
