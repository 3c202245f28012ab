// One put, get, accumulate or atomic call, and how it is carried out on memory that this process can reach.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "datatype/buffer.hpp"
#include "rma/update.hpp"

namespace starling::rma {

/// The most bytes that are accumulated under one hold of the spinlocks, so that no other origin waits long for them
/// (rma/accumulate-64KiB).
inline constexpr Bytes longest_locked_piece = 32 * 1024;

struct RmaAccess {
  Opcode opcode;
  Buffer target;  ///< Its address counts from the base of the target's window. Only `apply` looks at its device.
  Buffer data{};
  Buffer result{};
  Buffer expected{};  ///< The value that a compare-and-swap compares with.
  Update update{};

  /// How many bytes of the target buffer's packed form the access touches.
  [[nodiscard]] Bytes size() const { return fetches(opcode) ? target.size() : data.size(); }

  /// A GPU that has one of the origin's buffers, or null.
  [[nodiscard]] gpu::Device* device() const {
    return data.device ? data.device : result.device ? result.device : expected.device;
  }

  /// The size of the piece that starts at `position`, and that has whole elements of at most `most` bytes in all.
  [[nodiscard]] Bytes piece_at(Bytes position, Bytes most) const {
    return size() - position <= most ? size() - position : most - most % update.element().size;
  }

  /// The size of the operand that goes with `piece` bytes of the target buffer, from `position` on.
  [[nodiscard]] Bytes operand_size(Bytes position, Bytes piece) const {
    return opcode == Opcode::compare_and_swap ? 2 * piece : std::clamp<Bytes>(data.size() - position, 0, piece);
  }
  void pack_operand(Bytes position, std::span<std::byte> to) const;

  /// `span` holds the target buffer. If that has a device, the region's base is an address on the device. Throws a
  /// gpu::Error if a driver fails, and may then have done part of its work.
  void apply(AddressableRegion region, WindowRange span) const;

 private:
  bool try_update_on_device(const Buffer& mapped, AccumulateLocks& locks, WindowRange span) const;
  void update_on_host(const Buffer& mapped, AddressableRegion region, WindowRange span) const;
};

}  // namespace starling::rma
