// A reduction that is fused with a receive: the receive stores the message combined with another operand, instead of
// the message itself. The reduction then reads straight from the transport's memory, which saves a copy.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "datatype/reduction.hpp"

namespace starling::pt2pt {

/// The receive buffer must be addressable. It may be the same memory as the other operand.
struct FusedReduction {
  const datatype::Reduction* reduction = nullptr;  ///< Null for a plain receive.
  const std::byte* other = nullptr;
  bool message_is_left = false;

  /// Whether a reduction can be fused. Frames split a message at multiples of 64 bytes, so the element size must
  /// divide 64. No user's function may run in a frame's handler.
  static bool suits(const datatype::Reduction& reduction) {
    return !reduction.calls_user() && std::has_single_bit(static_cast<std::uint64_t>(reduction.unit())) &&
           reduction.unit() <= 64;
  }

  void apply(std::span<const std::byte> piece, Bytes offset, std::byte* result) const {
    const std::byte* mine = other + offset;
    reduction->combine(message_is_left ? piece.data() : mine, message_is_left ? mine : piece.data(), result + offset,
                       static_cast<Bytes>(piece.size()));
  }

  /// Stores a piece of a message: reduced, or for a plain receive as it is.
  void store(std::span<const std::byte> piece, const Buffer& buffer, Bytes offset) const {
    if (!reduction) {
      datatype::unpack(piece, buffer, offset);
    } else if (!piece.empty()) {
      // Ranks that disagree about the datatype could send part of an element.
      apply(piece.first(piece.size() & ~(reduction->unit() - 1)), offset, buffer.data());
    }
  }
};

}  // namespace starling::pt2pt
