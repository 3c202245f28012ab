// What the instructions do, by the PTX ISA manual.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "ptx/launch.hpp"

namespace stand_in::ptx {

using Word = std::uint64_t;

/// Reads a register as a number of the instruction's type. Integers of every width are computed in 64 bits.
template <typename Number>
[[gnu::always_inline]] inline Number number_in(Word word, int bits) {
  if constexpr (std::is_same_v<Number, float>) return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  if constexpr (std::is_same_v<Number, double>) return std::bit_cast<double>(word);
  if constexpr (std::is_same_v<Number, std::int64_t>)
    return static_cast<std::int64_t>(word << (64 - bits)) >> (64 - bits);
  if constexpr (std::is_same_v<Number, Word>) return word;
}

/// Arithmetic gives the canonical NaN, whatever the host would have made.
template <typename Number>
[[gnu::always_inline]] inline Word word_of(Number number) {
  if constexpr (std::is_same_v<Number, float>)
    return std::isnan(number) ? 0x7fffffff : std::bit_cast<std::uint32_t>(number);
  if constexpr (std::is_same_v<Number, double>) return std::isnan(number) ? ~Word{0} >> 1 : std::bit_cast<Word>(number);
  if constexpr (std::is_integral_v<Number>) return static_cast<Word>(number);
}

/// Sets the first register to the result of the operation on as many of the others as it takes.
template <typename Number, typename Operation>
void compute(const Instruction& instruction, Warp& warp, const Lanes& lanes) {
  Word* result = warp.values(instruction.registers[0]);
  const Word* first = warp.values(instruction.registers[1]);
  const Word* second = warp.values(instruction.registers[2]);
  const Word* third = warp.values(instruction.registers[3]);
  const Word mask = instruction.result_mask;
  const int bits = instruction.type.bits;
  lanes.for_each([=](std::size_t lane) {
    const auto a = number_in<Number>(first[lane], bits);
    if constexpr (std::is_invocable_v<Operation, Number>) {
      result[lane] = word_of(Operation()(a)) & mask;
    } else if constexpr (std::is_invocable_v<Operation, Number, Number>) {
      result[lane] = word_of(Operation()(a, number_in<Number>(second[lane], bits))) & mask;
    } else {
      result[lane] = word_of(Operation()(a, number_in<Number>(second[lane], bits), third[lane])) & mask;
    }
  });
}

struct Minimum {
  auto operator()(auto a, auto b) const { return std::min(a, b); }
};
struct Maximum {
  auto operator()(auto a, auto b) const { return std::max(a, b); }
};
struct MultiplyAdd {
  Word operator()(Word a, Word b, Word c) const { return a * b + c; }
};
struct Divide {
  Word operator()(Word a, Word b) const {
    if (b == 0) misuse("a kernel divides by zero");
    return a / b;
  }
};
struct ShiftLeft {
  Word operator()(Word a, Word b) const { return b < 64 ? a << b : 0; }
};
struct ShiftRight {
  Word operator()(Word a, Word b) const { return b < 64 ? a >> b : 0; }
};

/// Like the other ordered comparisons, this is false if either operand is a NaN.
struct NotEqual {
  bool operator()(auto a, auto b) const { return a < b || b < a; }
};
struct EitherIsNan {
  bool operator()(auto a, auto b) const { return std::isunordered(a, b); }
};

struct FromHalf {
  float operator()(Word half) const {
    const auto magnitude = static_cast<std::uint32_t>(half & 0x7fff);
    const float value = magnitude < 0x400    ? static_cast<float>(magnitude) * 0x1p-24F
                        : magnitude < 0x7c00 ? std::bit_cast<float>((magnitude << 13) + ((127 - 15) << 23))
                                             : std::bit_cast<float>(magnitude << 13 | 0x7f800000);
    return (half & 0x8000) != 0 ? -value : value;
  }
};

/// Rounds to nearest, ties to even.
struct ToHalf {
  Word operator()(float value) const {
    if (std::isnan(value)) return 0x7fff;
    const Word sign = std::signbit(value) ? 0x8000 : 0;
    const float magnitude = std::abs(value);
    if (magnitude >= 65520) return sign | 0x7c00;
    // A significand that is rounded up to the next power of two carries into the exponent, as it should.
    const int exponent = magnitude < 0x1p-14F ? -14 : std::ilogb(magnitude);
    return sign | ((Word(exponent + 14) << 10) + std::lrint(std::ldexp(magnitude, 10 - exponent)));
  }
};

/// Calls `action(lane, bytes)` with the memory that each thread's address stands for.
template <std::size_t size>
[[gnu::always_inline]] inline void for_each_address(const Instruction& instruction, Warp& warp, const Lanes& lanes,
                                                    Access access, auto action) {
  const Word* base = warp.values(instruction.registers[0]);
  const Word offset = instruction.offset;
  Window window = warp.window_of(instruction);
  lanes.for_each([&](std::size_t lane) {
    const Range range{base[lane] + offset, size};
    if (range.start % size != 0 || !window.range.contains(range)) [[unlikely]] {
      window = warp.checked_window(instruction, range, access);
    }
    action(lane, window.bytes + (range.start - window.range.start));
  });
  warp.window_of(instruction) = window;
}

/// A signed number is sign-extended to the width of its register.
template <typename Number, int count = 1>
void load(const Instruction& instruction, Warp& warp, const Lanes& lanes) {
  const std::array results{warp.values(instruction.registers[1]), warp.values(instruction.registers[2])};
  const Word mask = instruction.result_mask;
  for_each_address<count * sizeof(Number)>(instruction, warp, lanes, Access::read,
                                           [=](std::size_t lane, const std::byte* bytes) {
                                             std::array<Number, count> numbers;
                                             std::memcpy(numbers.data(), bytes, sizeof numbers);
                                             for (int index = 0; index < count; ++index)
                                               results[index][lane] = word_of(numbers[index]) & mask;
                                           });
}

template <typename Number, int count = 1>
void store(const Instruction& instruction, Warp& warp, const Lanes& lanes) {
  const std::array sources{warp.values(instruction.registers[1]), warp.values(instruction.registers[2])};
  for_each_address<count * sizeof(Number)>(instruction, warp, lanes, Access::read_write,
                                           [=](std::size_t lane, std::byte* bytes) {
                                             std::array<Number, count> numbers;
                                             for (int index = 0; index < count; ++index)
                                               numbers[index] = static_cast<Number>(sources[index][lane]);
                                             std::memcpy(bytes, numbers.data(), sizeof numbers);
                                           });
}

template <typename Number>
void load_parameter(const Instruction& instruction, Warp& warp, const Lanes& lanes) {
  Number number = 0;
  std::memcpy(&number, warp.arguments() + instruction.offset, sizeof number);
  Word* result = warp.values(instruction.registers[1]);
  lanes.for_each([=](std::size_t lane) { result[lane] = number; });
}

}  // namespace stand_in::ptx
