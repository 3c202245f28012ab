#include "datatype/reduction_kernels.hpp"

#include <array>
#include <cstring>
#include <type_traits>

#include "datatype/f16c_loops.hpp"
#include "datatype/instruction_sets.hpp"
#include "datatype/numbers.hpp"

namespace starling::datatype {
namespace {

using Kernel = Reduction::Kernel;

template <typename T>
constexpr bool is_integer = std::is_integral_v<T> || std::is_same_v<T, Int128>;

/// Where the sign makes no difference to the bits, unsigned arithmetic serves both types, and cannot overflow.
template <typename T>
using Signless = std::conditional_t<is_integer<T>, UnsignedOfSize<sizeof(T)>, T>;

/// The type to compute in. By default C++ would promote narrow unsigned integers to signed int.
template <typename T>
using Promoted = decltype(std::declval<T>() * 1U);

// clang-format off
struct Sum { template <typename T> static auto of(T left, T right) { return Promoted<T>(left) + right; } };
struct Product { template <typename T> static auto of(T left, T right) { return Promoted<T>(left) * right; } };
struct Min { template <typename T> static T of(T left, T right) { return right < left ? right : left; } };
struct Max { template <typename T> static T of(T left, T right) { return left < right ? right : left; } };
struct BitwiseAnd { template <typename T> static auto of(T left, T right) { return left & right; } };
struct BitwiseOr { template <typename T> static auto of(T left, T right) { return left | right; } };
struct BitwiseXor { template <typename T> static auto of(T left, T right) { return left ^ right; } };
struct LogicalAnd { template <typename T> static auto of(T left, T right) { return (left != 0) & (right != 0); } };
struct LogicalOr { template <typename T> static bool of(T left, T right) { return (left | right) != 0; } };
struct LogicalXor { template <typename T> static bool of(T left, T right) { return (left != 0) != (right != 0); } };
// clang-format on

/// The vector loops take this many bytes at a time, which leaves them no remainder to handle.
constexpr Bytes block_size = 128;

template <typename Op, typename T>
void combine_at(const std::byte* left, const std::byte* right, std::byte* result, Bytes at) {
  store(result + at, static_cast<T>(Op::of(load<T>(left + at), load<T>(right + at))));
}

template <typename Op, typename T>
[[gnu::noinline]] void combine_singly(const std::byte* left, const std::byte* right, std::byte* result, Bytes size) {
#ifdef __clang__
#pragma clang loop vectorize(disable) unroll(disable)
#endif
  for (Bytes at = 0; at < size; at += sizeof(T)) combine_at<Op, T>(left, right, result, at);
}

template <typename Op, typename T>
void combine_blocks(const std::byte* left, const std::byte* right, std::byte* result, Bytes size) {
  constexpr Bytes element_size = sizeof(T);
  for (; size >= block_size; size -= block_size, left += block_size, right += block_size, result += block_size) {
    // The result may be an operand, but no iteration depends on another. Clang forgets that if it unrolls first.
#ifdef __clang__
#pragma clang loop vectorize(assume_safety) unroll(disable)
#else
#pragma omp simd
#endif
    for (Count index = 0; index < block_size / element_size; ++index) {
      combine_at<Op, T>(left, right, result, index * element_size);
    }
  }
  combine_singly<Op, T>(left, right, result, size);
}

template <typename Op, typename T>
void combine_numbers(const std::byte* left, const std::byte* right, std::byte* result, Bytes size,
                     const Reduction& /*reduction*/) {
  if constexpr (std::is_same_v<T, Half> && (std::is_same_v<Op, Sum> || std::is_same_v<Op, Product>)) {
    constexpr auto which = std::is_same_v<Op, Sum> ? HalfArithmetic::sum : HalfArithmetic::product;
    const Bytes done = combine_with_f16c(which, left, right, result, size);
    // Every processor with wider vectors has F16C.
    return run_baseline<combine_blocks<Op, T>>(left + done, right + done, result + done, size - done);
  } else if constexpr ((std::is_arithmetic_v<T> && sizeof(T) <= 8) || is_short_float<T>) {
    if (size >= block_size) return run_widest<combine_blocks<Op, T>>(left, right, result, size);
  }
  combine_singly<Op, T>(left, right, result, size);
}

/// Multiplies by the plain formula, as Fortran does. It is not compiled for wider vectors, because GCC 12 then fuses
/// the multiplications and additions whatever -ffp-contract says.
template <typename T>
void multiply_complex(const std::byte* left, const std::byte* right, std::byte* result, Bytes size,
                      const Reduction& /*reduction*/) {
  constexpr Bytes part = sizeof(T);
  Bytes at =
      std::is_same_v<T, Half> ? combine_with_f16c(HalfArithmetic::complex_product, left, right, result, size) : 0;
  for (; at < size; at += 2 * part) {
    const Promoted<T> a = load<T>(left + at);
    const Promoted<T> b = load<T>(left + at + part);
    const Promoted<T> c = load<T>(right + at);
    const Promoted<T> d = load<T>(right + at + part);
    store(result + at, static_cast<T>(a * c - b * d));
    store(result + at + part, static_cast<T>(a * d + b * c));
  }
}

[[gnu::noinline]] bool is_less(Format format, const std::byte* left, const std::byte* right) {
  return with_type_of(format, [&]<typename T>() { return load<T>(left) < load<T>(right); });
}

/// Only a tie looks at the indices, so one loop serves every type of index.
template <bool Highest, typename Value>
void combine_pairs(const std::byte* left, const std::byte* right, std::byte* result, Bytes size,
                   const Reduction& reduction) {
  const Element pair = reduction.element();
  for (Bytes at = 0; at < size; at += pair.size) {
    const auto left_value = load<Value>(left + at);
    const auto right_value = load<Value>(right + at);
    const bool lower = right_value < left_value;
    const bool higher = left_value < right_value;
    const bool right_wins = lower || higher
                                ? higher == Highest
                                : is_less(pair.index_format, right + at + sizeof(Value), left + at + sizeof(Value));
    std::memmove(result + at, (right_wins ? right : left) + at, pair.size);
  }
}

template <typename T>
constexpr Kernel kernel_for(Operator which) {
  switch (which) {
    case Operator::sum:
      return combine_numbers<Sum, Signless<T>>;
    case Operator::product:
      return combine_numbers<Product, Signless<T>>;
    case Operator::min:
      return combine_numbers<Min, T>;
    case Operator::max:
      return combine_numbers<Max, T>;
    case Operator::min_location:
      return combine_pairs<false, T>;
    case Operator::max_location:
      return combine_pairs<true, T>;
    case Operator::bitwise_and:
      return combine_numbers<BitwiseAnd, UnsignedOfSize<sizeof(T)>>;
    case Operator::bitwise_or:
      return combine_numbers<BitwiseOr, UnsignedOfSize<sizeof(T)>>;
    case Operator::bitwise_xor:
      return combine_numbers<BitwiseXor, UnsignedOfSize<sizeof(T)>>;
    case Operator::logical_and:
      return combine_numbers<LogicalAnd, UnsignedOfSize<sizeof(T)>>;
    case Operator::logical_or:
      return combine_numbers<LogicalOr, UnsignedOfSize<sizeof(T)>>;
    case Operator::logical_xor:
      return combine_numbers<LogicalXor, UnsignedOfSize<sizeof(T)>>;
    case Operator::replace:
    case Operator::no_op:
      break;
  }
  return nullptr;
}

template <typename... Families>
constexpr unsigned set_of(Families... families) {
  return (0U | ... | (1U << static_cast<unsigned>(families)));
}

constexpr unsigned families_for(Operator which) {
  constexpr unsigned integers = set_of(TypeFamily::c_integer, TypeFamily::fortran_integer, TypeFamily::multi_language);
  switch (which) {
    case Operator::min:
    case Operator::max:
      return integers | set_of(TypeFamily::floating_point);
    case Operator::sum:
    case Operator::product:
      return integers | set_of(TypeFamily::floating_point, TypeFamily::complex);
    case Operator::logical_and:
    case Operator::logical_or:
    case Operator::logical_xor:
      // The standard leaves out MPI_Aint and its like, but in C they are integers too, and programs rely on that.
      return set_of(TypeFamily::c_integer, TypeFamily::multi_language, TypeFamily::logical);
    case Operator::bitwise_and:
    case Operator::bitwise_or:
    case Operator::bitwise_xor:
      return integers | set_of(TypeFamily::byte);
    case Operator::min_location:
    case Operator::max_location:
      return set_of(TypeFamily::pair);
    case Operator::replace:
    case Operator::no_op:
      break;
  }
  return set_of();
}

struct KernelRow {
  unsigned families = 0;
  std::array<Kernel, format_count> kernels{};
};

constexpr auto kernel_rows = [] {
  std::array<KernelRow, std::tuple_size_v<decltype(named_operations)>> table;
  for (base::Handle index = 0; index < table.size(); ++index) {
    const auto which = Operator{null_operation_handle + index};
    table[index].families = families_for(which);
    for (std::size_t format = 0; format < format_count; ++format) {
      table[index].kernels[format] =
          with_type_of(static_cast<Format>(format), [&]<typename T>() { return kernel_for<T>(which); });
    }
  }
  return table;
}();

}  // namespace

Kernel find_kernel(Operator which, Element element) {
  const KernelRow& row = kernel_rows[static_cast<base::Handle>(which) - null_operation_handle];
  if ((row.families & set_of(element.family)) == 0) return nullptr;
  // A complex sum is just the sum of twice as many real numbers.
  if (element.family == TypeFamily::complex && which == Operator::product) {
    return with_type_of(element.format, []<typename T>() -> Kernel {
      if constexpr (is_integer<T>) {
        return nullptr;
      } else {
        return multiply_complex<T>;
      }
    });
  }
  return row.kernels[static_cast<std::size_t>(element.format)];
}

}  // namespace starling::datatype
