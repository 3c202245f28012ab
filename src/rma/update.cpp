#include "rma/update.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/error.hpp"
#include "datatype/scratch.hpp"
#include "rma/iovecs.hpp"

namespace starling::rma {
namespace {

bool is_one_run(std::span<const StridedIovec> iovecs) { return iovecs.size() == 1 && iovecs[0].count == 1; }

/// `size` bytes of a piece, from `position` on. It must not be a compare-and-swap.
Piece part_of(const Piece& piece, Bytes position, Bytes size) {
  const std::span rest = piece.operand.subspan(std::min<std::size_t>(position, piece.operand.size()));
  return {piece.opcode, size, rest.first(std::min<std::size_t>(size, rest.size())),
          piece.fetched ? piece.fetched + position : nullptr};
}

}  // namespace

Update::Update(Operator which, datatype::Element element) : which_(which), element_(element) {
  if (element_.size == 0) fail(ErrorClass::intern, "a frame has elements of no size");
  if (combines()) reduction_.emplace(which_, element_);
}

void Update::refuse_users_operation() {
  fail(ErrorClass::op, "op is a user's operation, but only predefined ones accumulate");
}

Bytes Update::apply_to_copy(const Piece& piece, std::byte* copy) const {
  apply(piece, copy);
  // A compare-and-swap that fails must store nothing, or it could undo the plain store that releases a program's lock.
  if (piece.fetched && std::memcmp(copy, piece.fetched, piece.size) == 0) return 0;
  return std::min(std::ssize(piece.operand), piece.size);
}

void Update::apply(const Piece& piece, AddressableRegion region, std::span<const StridedIovec> iovecs) const {
  if (is_one_run(iovecs)) return apply(piece, region, iovecs[0].offset);
  if (region.locks.uses_atomic_instructions() && piece.opcode != Opcode::compare_and_swap &&
      std::ranges::all_of(iovecs, [this](const StridedIovec& iovec) { return iovec.length % element_.size == 0; })) {
    Bytes position = 0;
    for_each_run(iovecs, [&](Bytes offset, Bytes length) {
      apply(part_of(piece, std::exchange(position, position + length), length), region, offset);
    });
    return;
  }
  ScratchBuffer scratch(piece.size);
  std::byte* packed = scratch.bytes().data();
  const AccumulateLocks::Guard guard(region.locks, span_of(iovecs));
  gather(region.base, iovecs, packed);
  if (apply_to_copy(piece, packed) > 0) scatter(packed, region.base, iovecs);
}

template <typename Word>
void Update::apply_to_words(const Piece& piece, std::byte* data) const {
  const bool adds_integers = which_ == Operator::sum && element_.format < datatype::Format::float16 &&
                             element_.family != datatype::TypeFamily::complex;
  for (Bytes position = 0; position < piece.size; position += sizeof(Word)) {
    const Piece element = piece.opcode == Opcode::compare_and_swap ? piece : part_of(piece, position, sizeof(Word));
    const std::atomic_ref word(*reinterpret_cast<Word*>(data + position));
    Word before = 0;
    Word after = 0;
    if (adds_integers && !element.operand.empty()) {
      std::memcpy(&after, element.operand.data(), sizeof after);
      before = word.fetch_add(after);
    } else {
      before = word.load();
      do {
        std::array<std::byte, sizeof(std::uint64_t)> bytes{};
        std::memcpy(bytes.data(), &before, sizeof before);
        apply({element.opcode, sizeof before, element.operand, nullptr}, bytes.data());
        std::memcpy(&after, bytes.data(), sizeof after);
      } while (after != before && !word.compare_exchange_weak(before, after));
    }
    if (element.fetched) std::memcpy(element.fetched, &before, sizeof before);
  }
}

bool Update::try_atomic_instructions(const Piece& piece, std::byte* data) const {
  const std::size_t width = piece.opcode == Opcode::compare_and_swap ? piece.size : element_.size;
  if (width > sizeof(std::uint64_t) || !std::has_single_bit(width) ||
      ((reinterpret_cast<std::uintptr_t>(data) | piece.size) & (width - 1)) != 0) {
    return false;
  }
  width == 8   ? apply_to_words<std::uint64_t>(piece, data)
  : width == 4 ? apply_to_words<std::uint32_t>(piece, data)
  : width == 2 ? apply_to_words<std::uint16_t>(piece, data)
               : apply_to_words<std::uint8_t>(piece, data);
  return true;
}

void execute(const Piece& piece, const Update& update, AddressableRegion region, std::span<const StridedIovec> iovecs) {
  if (piece.opcode == Opcode::put) {
    is_one_run(iovecs) ? copy_data(piece.operand.data(), region.at(iovecs[0].offset), piece.size)
                       : scatter(piece.operand.data(), region.base, iovecs);
  } else if (piece.opcode == Opcode::get) {
    is_one_run(iovecs) ? copy_data(region.at(iovecs[0].offset), piece.fetched, piece.size)
                       : gather(region.base, iovecs, piece.fetched);
  } else {
    update.apply(piece, region, iovecs);
  }
}

}  // namespace starling::rma
