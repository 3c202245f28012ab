// The 16-bit formats, against a model that knows them only as a table of their values.
#include "datatype/short_floats.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "datatype/reduction.hpp"
#include "model.hpp"

namespace starling::datatype {
namespace {

using Bits16 = std::uint16_t;
using Numbers16 = std::vector<Bits16>;

class TabulatedFormat {
 public:
  TabulatedFormat(int fraction_bits, int bias) : infinity_(0x8000 - (1 << fraction_bits)) {
    // Infinity is listed as the number that would follow the largest, since that is how results are rounded to it.
    for (int bits = 0; bits <= infinity_; ++bits) {
      const int exponent = bits >> fraction_bits;
      const int digits = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
      values_.push_back(std::ldexp(digits, std::max(exponent, 1) - bias - fraction_bits));
    }
  }

  [[nodiscard]] int infinity() const { return infinity_; }
  [[nodiscard]] float halfway_after(int bits) const {
    return static_cast<float>((values_[bits] + values_[bits + 1]) / 2);
  }

  [[nodiscard]] float value_of(Bits16 bits) const {
    const int magnitude = bits & 0x7fff;
    if (magnitude > infinity_) return NAN;
    const float absolute = magnitude == infinity_ ? INFINITY : static_cast<float>(values_[magnitude]);
    return bits == magnitude ? absolute : -absolute;
  }

  [[nodiscard]] Bits16 nearest(float value) const {
    if (std::isnan(value)) return 0x7fff;
    const double absolute = std::min<double>(std::abs(value), values_.back());
    auto index = std::ranges::lower_bound(values_, absolute) - values_.begin();
    if (index > 0) {
      const double halfway = (values_[index - 1] + values_[index]) / 2;
      if (absolute < halfway || (absolute == halfway && index % 2 == 1)) --index;
    }
    return static_cast<Bits16>(index | (std::signbit(value) ? 0x8000 : 0));
  }

  [[nodiscard]] Numbers16 combine(Operator which, bool complex, const Numbers16& left, const Numbers16& right) const {
    Numbers16 result;
    for (std::size_t at = 0; at < left.size(); ++at) {
      const float a = value_of(left[at]);
      const float b = value_of(right[at]);
      if (which == Operator::sum) result.push_back(nearest(a + b));
      if (which == Operator::min) result.push_back(b < a ? right[at] : left[at]);
      if (which == Operator::max) result.push_back(a < b ? right[at] : left[at]);
      if (which != Operator::product) continue;
      const float other_a = value_of(left[at ^ 1]);
      const float other_b = value_of(right[at ^ 1]);
      result.push_back(nearest(!complex ? a * b : at % 2 == 0 ? a * b - other_a * other_b : other_a * b + a * other_b));
    }
    return result;
  }

 private:
  int infinity_;
  std::vector<double> values_;
};

template <typename T>
void check_conversions(const TabulatedFormat& format) {
  for (int bits = 0; bits <= 0xffff; ++bits) {
    const float expected = format.value_of(bits);
    const float actual = std::bit_cast<T>(static_cast<Bits16>(bits));
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual) : std::bit_cast<int>(actual) == std::bit_cast<int>(expected))
        << bits;
  }
  std::vector<float> values;
  for (int bits = 0; bits < format.infinity(); ++bits) {
    const float halfway = format.halfway_after(bits);
    values.insert(values.end(),
                  {format.value_of(bits), std::nextafter(halfway, 0.0F), halfway, std::nextafter(halfway, INFINITY)});
  }
  // These include the extremes of float, and the NaNs whose payload is only in digits that are dropped.
  for (std::uint32_t top = 0; top < 0x8000; ++top) {
    for (const std::uint32_t bottom : {0, 1, 0xffff}) values.push_back(std::bit_cast<float>(top << 16 | bottom));
  }
  for (const float value : values) {
    ASSERT_EQ(std::bit_cast<Bits16>(T(value)), format.nearest(value)) << value;
    ASSERT_EQ(std::bit_cast<Bits16>(T(-value)), format.nearest(-value)) << -value;
  }
}

TEST(ShortFloats, AreConvertedExactlyAndRoundedToEven) {
  check_conversions<Half>({10, 15});
  check_conversions<Bfloat>({7, 127});
}

/// The kernel runs in one call, where vectors do the work, and then in a call for each element, where they cannot.
void check_kernel(const Reduction& reduction, const Numbers16& left, const Numbers16& right,
                  const Numbers16& expected) {
  const auto size = static_cast<Bytes>(left.size() * sizeof(Bits16));
  for (const Bytes step : {size, reduction.unit()}) {
    Numbers16 actual(left.size());
    for (Bytes at = 0; at < size; at += step) {
      reduction.combine(reinterpret_cast<const std::byte*>(left.data()) + at,
                        reinterpret_cast<const std::byte*>(right.data()) + at,
                        reinterpret_cast<std::byte*>(actual.data()) + at, step);
    }
    const auto wrong = std::ranges::mismatch(actual, expected).in1 - actual.begin();
    ASSERT_EQ(wrong, std::ssize(actual)) << reduction.operation().name() << " on " << reduction.type().name() << " of "
                                         << left[wrong] << " and " << right[wrong] << " is " << actual[wrong]
                                         << " and not " << expected[wrong] << ", in steps of " << step;
  }
}

/// One operand takes every value. The other takes the special ones, those close to the first, and random ones.
void check_every_value(Named name, const TabulatedFormat& format, std::initializer_list<Operator> operators) {
  const Datatype& type = named_type(name);
  Random random(type.handle());
  Numbers16 all(0x10000);
  std::iota(all.begin(), all.end(), 0);

  std::vector<Numbers16> partners;
  for (const int special : {0, 0x8000, 1, format.infinity() - 1, format.infinity(), 0x8001 + format.infinity()}) {
    partners.emplace_back(all.size(), special);
  }
  for (const int distance : {0, 3, 2000, 0x8000}) {
    for (const int sign : {0, 0x8000}) {
      for (Bits16& bits : partners.emplace_back(all)) bits = (bits + random.between(-distance, distance)) ^ sign;
    }
  }

  const bool complex = type.element().family == TypeFamily::complex;
  for (const Operator which : operators) {
    const Reduction reduction(named_operation(which), type);
    for (const Numbers16& partner : partners) {
      check_kernel(reduction, all, partner, format.combine(which, complex, all, partner));
      check_kernel(reduction, partner, all, format.combine(which, complex, partner, all));
    }
  }
}

TEST(ShortFloats, Binary16IsReducedAsTheModelSays) {
  check_every_value(Named::c_float16, {10, 15}, {Operator::sum, Operator::product, Operator::min, Operator::max});
}

TEST(ShortFloats, Bfloat16IsReducedAsTheModelSays) {
  check_every_value(Named::bfloat16, {7, 127}, {Operator::sum, Operator::product, Operator::min, Operator::max});
}

TEST(ShortFloats, ComplexNumbersAreReducedAsTheModelSays) {
  check_every_value(Named::c_short_float_complex, {10, 15}, {Operator::sum, Operator::product});
}

}  // namespace
}  // namespace starling::datatype
