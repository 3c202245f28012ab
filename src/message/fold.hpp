// Has a receive store the combination of the message and other data, instead of the message. A reduction then works
// straight from the transport's memory, and is spared a copy.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "datatype/reduction.hpp"

namespace starling::message {

/// The receive's buffer is contiguous, and may be the other data.
struct Fold {
  const datatype::Reduction* reduction = nullptr;  ///< Null for a plain receive.
  const std::byte* other = nullptr;
  bool message_is_left = false;

  /// Frames split a message at multiples of 64 bytes, and are handled where no user's function may run.
  static bool suits(const datatype::Reduction& reduction) {
    return !reduction.calls_user() && std::has_single_bit(static_cast<std::uint64_t>(reduction.unit())) &&
           reduction.unit() <= 64;
  }

  void apply(std::span<const std::byte> piece, Bytes offset, std::byte* result) const {
    const std::byte* mine = other + offset;
    reduction->combine(message_is_left ? piece.data() : mine, message_is_left ? mine : piece.data(), result + offset,
                       static_cast<Bytes>(piece.size()));
  }

  /// Part of a message, for a receive that may be a plain one.
  void store(std::span<const std::byte> piece, const Buffer& room, Bytes offset) const {
    if (!reduction) {
      datatype::unpack(piece, room, offset);
    } else if (!piece.empty()) {
      // Ranks that disagree about the datatype could send part of an element.
      apply(piece.first(piece.size() & ~(reduction->unit() - 1)), offset, room.data());
    }
  }
};

}  // namespace starling::message
