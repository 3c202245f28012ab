#include "datatype/f16c_loops.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace starling::datatype {

#ifdef __x86_64__
namespace {

/// Clang's __builtin_cpu_supports does not know F16C before version 19.
bool has_f16c() {
  static const bool found = [] {
    unsigned features = 0;
    unsigned unused = 0;
    return __builtin_cpu_supports("avx") && __get_cpuid(1, &unused, &unused, &features, &unused) != 0 &&
           (features & bit_F16C) != 0;
  }();
  return found;
}

/// A product of two such numbers is exact in float, so it makes no difference if the compiler fuses it with a sum.
template <HalfArithmetic Which>
[[gnu::target("avx,f16c")]] Bytes combine_vectors(const std::byte* left, const std::byte* right, std::byte* result,
                                                  Bytes size) {
  constexpr Bytes vector_size = sizeof(__m128i);
  // This float is converted to 0x7fff.
  const __m256 not_a_number = _mm256_castsi256_ps(_mm256_set1_epi32(0x7fff'ffff));
  Bytes at = 0;
  for (; at + vector_size <= size; at += vector_size) {
    const __m256 first = _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(left + at)));
    const __m256 second = _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(right + at)));
    __m256 value;
    if constexpr (Which == HalfArithmetic::sum) {
      value = first + second;
    } else if constexpr (Which == HalfArithmetic::product) {
      value = first * second;
    } else {
      // For (a + bi)(c + di), the two products are (ac, ad) and (bd, bc).
      const __m256 swapped = _mm256_permute_ps(second, 0b10'11'00'01);
      value = _mm256_addsub_ps(_mm256_moveldup_ps(first) * second, _mm256_movehdup_ps(first) * swapped);
    }
    const __m256 unordered = _mm256_cmp_ps(value, value, _CMP_UNORD_Q);
    value = _mm256_or_ps(_mm256_andnot_ps(unordered, value), _mm256_and_ps(unordered, not_a_number));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(result + at), _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
  }
  return at;
}

}  // namespace

Bytes combine_with_f16c(HalfArithmetic which, const std::byte* left, const std::byte* right, std::byte* result,
                        Bytes size) {
  using enum HalfArithmetic;
  if (!has_f16c()) return 0;
  if (which == sum) return combine_vectors<sum>(left, right, result, size);
  if (which == product) return combine_vectors<product>(left, right, result, size);
  return combine_vectors<complex_product>(left, right, result, size);
}
#else
Bytes combine_with_f16c(HalfArithmetic /*which*/, const std::byte* /*left*/, const std::byte* /*right*/,
                        std::byte* /*result*/, Bytes /*size*/) {
  return 0;
}
#endif

}  // namespace starling::datatype
