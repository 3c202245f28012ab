// What the two kernels that run on a device are asked to do. Each vendor has its own code for them.
#pragma once

#include <compare>
#include <cstdint>

namespace starling::gpu {

/// Some bytes of a buffer's packed form. The buffer is copies of a body, `stride` apart from `address` on, and the body
/// is a run or the first list of `table`.
///
/// The table is in the device's memory, and is made of 64-bit words. A list in it is a ListHeader, then its items, and
/// then, unless `run_size` is set, each item's offset in the list's packed form. An item is a Part or a run's offset.
struct CopyOperand {
  struct ListHeader {
    std::int64_t count;
    std::int64_t run_size;   ///< The size of every item, if they are runs of one size. Otherwise 0.
    std::int64_t item_size;  ///< In bytes. This tells runs from parts.
  };
  struct Part {
    std::int64_t offset;
    std::int64_t stride;
    std::int64_t body_size;
    std::int64_t list;  ///< The list's offset in the table, in bytes, or 0 if the body is a run.
  };

  std::uint64_t address = 0;
  std::int64_t position = 0;  ///< The offset of the first byte in the packed form.
  std::int64_t stride = 0;
  std::int64_t body_size = 0;
  std::uint64_t table = 0;  ///< Zero if the body is a run.
};

/// Copies between any two layouts, with a thread for each word.
struct CopyKernel {
  static constexpr int widest_word = 16;

  CopyOperand from;
  CopyOperand to;
  std::int64_t words;
  int word_size;  ///< A power of two that divides every address, offset, stride and size of both operands.
};

/// result = left op right, element by element, with the bits that the host's loops give. The operands are aligned.
struct ReductionKernel {
  enum class Operator : std::uint8_t {
    sum,
    product,
    complex_product,  ///< An element is two numbers.
    min,
    max,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    logical_and,
    logical_or,
    logical_xor,
  };
  enum class Encoding : std::uint8_t { signed_integer, unsigned_integer, ieee, bfloat };

  struct Variant {
    Operator which;
    Encoding encoding;
    std::uint8_t number_size;  ///< In bytes, at most 8.

    [[nodiscard]] int element_size() const {
      return which == Operator::complex_product ? 2 * number_size : number_size;
    }
    auto operator<=>(const Variant&) const = default;
  };

  Variant variant;
  std::uint64_t left;
  std::uint64_t right;
  std::uint64_t result;  ///< This may be either operand.
  std::int64_t elements;
};

}  // namespace starling::gpu
