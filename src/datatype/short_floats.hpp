// The two 16-bit floating-point formats, since not every compiler has types for them.
//
// Arithmetic goes through float, and its result is rounded once, to nearest with ties to even. Subnormal numbers are
// kept, and every NaN becomes 0x7fff. The kernels on a device do the same, and so give the same bits. Nothing here
// branches, so that loops over these numbers are vectorised.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace starling::datatype {

/// A sign, an exponent of this width, and a fraction in the remaining bits.
template <int ExponentBits>
class ShortFloat {
 public:
  ShortFloat() = default;

  [[gnu::always_inline]] explicit ShortFloat(float value) {
    const auto bits = std::bit_cast<std::int32_t>(value);
    const std::int32_t absolute = bits & ~float_sign;
    const std::int32_t number = rounded(absolute) | (bits >> 16 & sign);
    bits_ = static_cast<std::uint16_t>(choose(absolute > float_infinity, not_a_number, number));
  }

  [[gnu::always_inline]] operator float() const {
    if constexpr (has_range_of_float) {
      return std::bit_cast<float>(std::uint32_t{bits_} << 16);
    } else {
      const std::int32_t magnitude = bits_ & ~sign;
      const std::int32_t normal = (magnitude << dropped_digits) + bias_difference;
      const auto subnormal = std::bit_cast<std::int32_t>(static_cast<float>(magnitude) * subnormal_step);
      const std::int32_t absolute =
          choose(magnitude < smallest_normal, subnormal, normal) | choose(magnitude >= infinity, float_infinity, 0);
      return std::bit_cast<float>(absolute | (bits_ & sign) << 16);
    }
  }

  /// Orders numbers as float does, but in 16-bit integers, of which a vector holds twice as many.
  [[gnu::always_inline]] friend bool operator<(ShortFloat left, ShortFloat right) {
    const bool is_before = left.position() < right.position();
    const bool left_is_number = left.magnitude() <= infinity;
    const bool right_is_number = right.magnitude() <= infinity;
    return is_before & left_is_number & right_is_number;
  }

 private:
  static constexpr int fraction_bits = 15 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr int dropped_digits = 23 - fraction_bits;
  static constexpr std::int32_t sign = 0x8000;
  static constexpr std::int32_t not_a_number = 0x7fff;
  static constexpr std::int32_t smallest_normal = 1 << fraction_bits;
  static constexpr std::int32_t infinity = sign - smallest_normal;
  static constexpr std::int32_t bias_difference = (127 - bias) << 23;
  static constexpr std::int32_t float_sign = INT32_MIN;
  static constexpr std::int32_t float_infinity = 0x7f80'0000;

  /// The bits are then the top half of a float's, even for subnormal numbers and infinities.
  static constexpr bool has_range_of_float = bias_difference == 0;
  /// These two are for a format with a smaller range. The last digit of the second is worth one subnormal step.
  static constexpr float subnormal_step = std::bit_cast<float>(bias_difference + (1 - fraction_bits) * (1 << 23));
  static constexpr auto subnormal_rounder = std::bit_cast<float>(bias_difference + ((1 + dropped_digits) << 23));

  /// A compiler would turn `?:` into a branch around the floating-point operations, in case they trap.
  [[gnu::always_inline]] static std::int32_t choose(bool condition, std::int32_t if_true, std::int32_t if_false) {
    const std::int32_t mask = -static_cast<std::int32_t>(condition);
    return (if_true & mask) | (if_false & ~mask);
  }

  /// Takes the bits of a positive float. The result is garbage for a NaN.
  [[gnu::always_inline]] static std::int32_t rounded(std::int32_t magnitude) {
    constexpr std::uint32_t almost_half = (1U << (dropped_digits - 1)) - 1;
    const auto rebiased = static_cast<std::uint32_t>(magnitude - bias_difference);
    const auto normal =
        static_cast<std::int32_t>((rebiased + almost_half + (rebiased >> dropped_digits & 1)) >> dropped_digits);
    if constexpr (has_range_of_float) {
      return normal;
    } else {
      const std::int32_t subnormal = std::bit_cast<std::int32_t>(std::bit_cast<float>(magnitude) + subnormal_rounder) -
                                     std::bit_cast<std::int32_t>(subnormal_rounder);
      const bool is_subnormal = magnitude < (smallest_normal << dropped_digits) + bias_difference;
      return choose(is_subnormal, subnormal, choose(normal < infinity, normal, infinity));
    }
  }

  [[nodiscard, gnu::always_inline]] std::int16_t magnitude() const { return static_cast<std::int16_t>(bits_ & ~sign); }

  /// Counts the numbers from zero to this one, so both zeros have the same position.
  [[nodiscard, gnu::always_inline]] std::int16_t position() const {
    const auto negative = static_cast<std::int16_t>(static_cast<std::int16_t>(bits_) >> 15);
    return static_cast<std::int16_t>((magnitude() ^ negative) - negative);
  }

  std::uint16_t bits_;
};

/// IEEE binary16.
using Half = ShortFloat<5>;
using Bfloat = ShortFloat<8>;

template <typename T>
constexpr bool is_short_float = std::is_same_v<T, Half> || std::is_same_v<T, Bfloat>;

}  // namespace starling::datatype
