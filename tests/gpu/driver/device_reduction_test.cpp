#include "datatype/device_reduction.hpp"

#include <set>
#include <tuple>

#include "datatype/device_copy.hpp"
#include "datatype/numbers.hpp"
#include "datatype/reduction_kernels.hpp"
#include "units.hpp"

namespace starling::datatype {
namespace {

using DeviceReduction = GpuTest;

/// The numbers of one format, as bit patterns.
class Numbers {
 public:
  explicit Numbers(Format format) : size_(size_of(format)), is_float_(format > Format::uint64) {
    const int exponent_bits = format == Format::float16 ? 5 : size_ == 8 ? 11 : size_ == 1 ? 4 : 8;
    sign_ = std::uint64_t{1} << (8 * size_ - 1);
    least_normal_ = sign_ >> exponent_bits;
    infinity_ = sign_ - least_normal_;
    one_ = (infinity_ >> 1) & infinity_;
  }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_nan(std::uint64_t bits) const { return is_float_ && (bits & ~sign_) > infinity_; }

  /// Zeros, subnormals, the ends of the range, infinities, and both kinds of NaN. They include the extreme integers.
  [[nodiscard]] std::vector<std::uint64_t> special() const {
    std::vector<std::uint64_t> all;
    for (const std::uint64_t magnitude :
         {std::uint64_t{0}, std::uint64_t{1}, std::uint64_t{3}, least_normal_ - 1, least_normal_, one_ - least_normal_,
          one_, one_ + 1, infinity_ - 1, infinity_, infinity_ + 1, infinity_ + least_normal_ / 2, sign_ - 1}) {
      all.insert(all.end(), {magnitude, magnitude | sign_});
    }
    return all;
  }

  /// Half of these have nearly the same exponent, so that their sums need rounding.
  [[nodiscard]] std::uint64_t any(Random& random) const {
    const std::uint64_t bits = at(random.bytes(size_), 0);
    return random.one_in(2) ? bits : one_ + (bits & (sign_ | (4 * least_normal_ - 1)));
  }

  [[nodiscard]] std::uint64_t at(const Memory& memory, std::size_t index) const {
    return with_unsigned([&](auto zero) -> std::uint64_t { return load<decltype(zero)>(&memory[index * size_]); });
  }

  void append(Memory& memory, std::uint64_t bits) const {
    memory.resize(memory.size() + size_);
    with_unsigned([&](auto zero) { store(&memory[memory.size() - size_], static_cast<decltype(zero)>(bits)); });
  }

 private:
  template <typename Action>
  std::invoke_result_t<Action, std::uint8_t> with_unsigned(Action action) const {
    return size_ == 1   ? action(std::uint8_t{})
           : size_ == 2 ? action(std::uint16_t{})
           : size_ == 4 ? action(std::uint32_t{})
                        : action(std::uint64_t{});
  }

  int size_;
  bool is_float_;
  std::uint64_t sign_;
  std::uint64_t least_normal_;
  std::uint64_t infinity_;
  std::uint64_t one_;
};

/// Every pair of special numbers, and then random ones.
std::pair<Memory, Memory> operands_for(const Numbers& numbers, Random& random) {
  Memory left;
  Memory right;
  const std::vector special = numbers.special();
  for (const std::uint64_t one : special) {
    for (const std::uint64_t other : special) {
      numbers.append(left, one);
      numbers.append(right, other);
    }
  }
  for (int index = 0; index < 3002; ++index) {
    for (Memory* side : {&left, &right}) {
      numbers.append(*side,
                     random.one_in(8) ? special[random.between(0, std::ssize(special) - 1)] : numbers.any(random));
    }
  }
  return {left, right};
}

void check_kernel(const Reduction& reduction, Operator which) {
  SCOPED_TRACE(base::format("{} on {}", reduction.operation().name(), reduction.type().name()));
  const Numbers numbers(reduction.element().format);
  Random random(reduction.type().handle());
  const auto [left, right] = operands_for(numbers, random);
  const Bytes size = std::ssize(left);
  Memory expected(size);
  reduction.combine(left.data(), right.data(), expected.data(), size);

  const bool complex_product = which == Operator::product && reduction.element().family == TypeFamily::complex;
  const bool computes = which == Operator::sum || which == Operator::product;
  for (int place = 0; place < 3; ++place) {
    const std::array memory{GpuMemory(left), GpuMemory(right), GpuMemory(size)};
    ASSERT_TRUE(try_combine_on_device(reduction, bytes_in(memory[0], 0, size), bytes_in(memory[1], 0, size),
                                      bytes_in(memory[place], 0, size)));
    const Memory actual = memory[place].contents();
    for (Count index = 0; index < size / numbers.size(); ++index) {
      const std::array bits{numbers.at(left, index), numbers.at(right, index), numbers.at(expected, index),
                            numbers.at(actual, index)};
      const bool two_nans = computes && numbers.is_nan(bits[0]) && numbers.is_nan(bits[1]) && bits[0] != bits[1];
      if ((complex_product || two_nans) && numbers.is_nan(bits[2]) && numbers.is_nan(bits[3])) continue;
      ASSERT_EQ(bits[3], bits[2]) << base::format("{:#x} and {:#x} give {:#x}, and not {:#x}", bits[0], bits[1],
                                                  bits[3], bits[2]);
    }
  }
}

TEST_F(DeviceReduction, EveryKernelGivesTheHostsBits) {
  using enum Operator;
  std::set<std::tuple<Operator, Format, int>> checked;
  for (const Datatype* type : named_types) {
    for (const Operator which : {sum, product, min, max, bitwise_and, bitwise_or, bitwise_xor, logical_and, logical_or,
                                 logical_xor, min_location, max_location}) {
      if (!type || !find_kernel(which, type->element())) continue;
      const Reduction reduction(named_operation(which), *type);
      const Element element = reduction.element();
      ASSERT_EQ(has_device_kernel(reduction), element.family != TypeFamily::pair && size_of(element.format) <= 8);
      if (has_device_kernel(reduction) && checked.emplace(which, element.format, element.size).second) {
        check_kernel(reduction, which);
      }
    }
  }
  EXPECT_GE(checked.size(), 98U);
}

TEST_F(DeviceReduction, OperandsThatNoKernelCanTakeAreStaged) {
  Random random(1);
  for (const auto& [which, name] : {std::pair{Operator::sum, Named::int32}, {Operator::max_location, Named::two_int}}) {
    const Reduction reduction(named_operation(which), named_type(name));
    const Bytes size = StagingBuffers::capacity + 5 * reduction.unit();
    Memory left = random.bytes(size + 1);
    const Memory right = random.bytes(size);
    Memory expected(size);
    reduction.combine(&left[1], right.data(), expected.data(), size);

    const GpuMemory left_on_gpu(left);
    for (const Buffer& first : {bytes_in(left_on_gpu, 1, size), Buffer::of_bytes(&left[1], size)}) {
      cuda().use_gpu(cuda().gpu_count() - 1);
      const GpuMemory memory(right);
      const Buffer second = bytes_in(memory, 0, size);
      EXPECT_FALSE(try_combine_on_device(reduction, first, second, second));
      reduction.combine(first, second, second);
      EXPECT_TRUE(memory.contents() == expected);
    }
    cuda().use_gpu(0);
  }
}

TEST_F(DeviceReduction, AKernelNeedsAlignedOperandsAndWritesNothingElse) {
  const Reduction reduction(named_operation(Operator::sum), named_type(Named::uint16));
  for (const Bytes offset : {1, 2}) {
    const GpuMemory memory(filled(2000, 1));
    const Buffer left = bytes_in(memory, 1000, 514);
    const Buffer right = bytes_in(memory, offset, 514);
    EXPECT_EQ(try_combine_on_device(reduction, left, right, right), offset == 2);
    reduction.combine(left, right, right);
    Memory expected = filled(2000, 1);
    std::fill_n(&expected[offset], 514, static_cast<std::byte>(1 + offset));
    EXPECT_TRUE(memory.contents() == expected);
  }
}

}  // namespace
}  // namespace starling::datatype
