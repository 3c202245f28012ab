// What an accumulate or a compare-and-swap does to packed data, and how it is done atomically on a region's memory.
#pragma once

#include <cstring>
#include <optional>
#include <span>

#include "datatype/buffer.hpp"
#include "datatype/reduction.hpp"
#include "rma/accumulate_locks.hpp"
#include "rma/wire.hpp"

namespace starling::rma {

using datatype::Operator;

/// Copies a nonzero number of bytes. The usual sizes of one element need no function call (rma/fetch-add).
[[gnu::always_inline]] inline void copy_data(const std::byte* from, std::byte* to, Bytes size) {
  if (size == 8) return void(std::memcpy(to, from, 8));
  if (size == 4) return void(std::memcpy(to, from, 4));
  datatype::copy_bytes({from, static_cast<std::size_t>(size)}, to);
}

[[gnu::always_inline]] inline bool same_data(const std::byte* one, const std::byte* other, Bytes size) {
  if (size == 8) return std::memcmp(one, other, 8) == 0;
  if (size == 4) return std::memcmp(one, other, 4) == 0;
  return std::memcmp(one, other, size) == 0;
}

/// A region whose memory this process can address.
struct AddressableRegion {
  std::uintptr_t base;
  AccumulateLocks& locks;

  [[nodiscard]] std::byte* at(Bytes offset) const { return reinterpret_cast<std::byte*>(base + offset); }
};

/// One piece of an access, in packed form. The operand and the fetched data do not overlap.
struct Piece {
  Opcode opcode;
  Bytes size;  ///< The bytes of the target that it touches. This is not 0.
  /// Whole elements. Except in a compare-and-swap, the operand is no longer than the size, and updates the start of it.
  std::span<const std::byte> operand;
  std::byte* fetched;  ///< The place for the target's old data, or null.
};

class Update {
 public:
  /// The default update replaces bytes.
  Update() = default;

  /// Throws an Error of class op unless the operation is predefined and suits the target's elements, if it has any.
  Update(const datatype::Operation& operation, const Buffer& target)
      : which_(Operator{operation.handle()}), element_(target.type->element()) {
    if (!operation.predefined()) refuse_users_operation();
    if (combines() && target.count > 0) reduction_.emplace(operation, *target.type);
  }

  /// Throws an Error if the arguments, which came from another process, are invalid.
  Update(Operator which, datatype::Element element);

  [[nodiscard]] Operator which() const { return which_; }
  [[nodiscard]] datatype::Element element() const { return element_; }
  /// Null if the update only replaces or fetches.
  [[nodiscard]] const datatype::Reduction* reduction() const { return reduction_ ? &*reduction_ : nullptr; }

  /// Fetches and updates packed data, which the caller has locked.
  [[gnu::always_inline]] void apply(const Piece& piece, std::byte* data) const {
    if (piece.fetched) copy_data(data, piece.fetched, piece.size);
    const std::byte* operand = piece.operand.data();
    if (piece.operand.empty()) return;
    if (reduction_) return reduction_->combine(data, operand, data, std::ssize(piece.operand));
    if (piece.opcode != Opcode::compare_and_swap) return copy_data(operand, data, std::ssize(piece.operand));
    if (same_data(data, operand + piece.size, piece.size)) copy_data(operand, data, piece.size);
  }

  /// The same for a copy of the target's data. Returns how many of its first bytes the caller must store back.
  [[nodiscard]] Bytes apply_to_copy(const Piece& piece, std::byte* copy) const;

  // These two fetch and update atomically: the bytes from an offset on, or those of some iovecs.
  [[gnu::always_inline]] void apply(const Piece& piece, AddressableRegion region, Bytes offset) const {
    if (region.locks.uses_atomic_instructions() && try_atomic_instructions(Piece(piece), region.at(offset))) return;
    const AccumulateLocks::Guard guard(region.locks, {offset, piece.size});
    apply(piece, region.at(offset));
  }
  void apply(const Piece& piece, AddressableRegion region, std::span<const StridedIovec> iovecs) const;

 private:
  [[noreturn]] static void refuse_users_operation();
  [[nodiscard]] bool combines() const { return which_ != Operator::replace && which_ != Operator::no_op; }

  /// Returns false, having done nothing, unless the elements are aligned words.
  bool try_atomic_instructions(const Piece& piece, std::byte* data) const;
  template <typename Word>
  void apply_to_words(const Piece& piece, std::byte* data) const;

  Operator which_ = Operator::replace;
  datatype::Element element_;
  std::optional<datatype::Reduction> reduction_;
};

/// Carries out a piece of any kind of access on a region's memory.
void execute(const Piece& piece, const Update& update, AddressableRegion region, std::span<const StridedIovec> iovecs);

}  // namespace starling::rma
