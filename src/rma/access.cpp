#include "rma/access.hpp"

#include "datatype/device_copy.hpp"
#include "datatype/device_reduction.hpp"
#include "datatype/scratch.hpp"
#include "datatype/staging.hpp"
#include "rma/iovecs.hpp"

namespace starling::rma {
namespace {

/// Room for one piece at a time. Only the long pieces of an access that involves a GPU do not fit on the stack.
class PieceBuffer {
 public:
  explicit PieceBuffer(Bytes longest) : scratch_(longest) {}

  std::span<std::byte> first(Bytes size) {
    return size <= datatype::Staging::capacity ? stack_.first(size) : scratch_.bytes().first(size);
  }

 private:
  datatype::Staging stack_;
  ScratchBuffer scratch_;
};

}  // namespace

void RmaAccess::pack_operand(Bytes position, std::span<std::byte> to) const {
  if (opcode != Opcode::compare_and_swap) return datatype::pack(data, position, to);
  const std::size_t half = to.size() / 2;
  datatype::pack(data, 0, to.first(half));
  datatype::pack(expected, 0, to.subspan(half));
}

void RmaAccess::apply(AddressableRegion region, WindowRange span) const {
  const Buffer mapped{region.base + target.address, target.count, target.type, target.device};
  if (opcode == Opcode::put) return datatype::copy(data, mapped);
  if (opcode == Opcode::get) return datatype::copy(mapped, result);
  if (!mapped.device || !try_update_on_device(mapped, region.locks, span)) update_on_host(mapped, region, span);
}

/// A device goes through megabytes in the time that it takes to start, so this holds the spinlocks just once.
bool RmaAccess::try_update_on_device(const Buffer& mapped, AccumulateLocks& locks, WindowRange span) const {
  gpu::Device* device = mapped.device;
  const datatype::Reduction* reduction = update.reduction();
  const Bytes size = data.size();
  // A fetch may overwrite the operand, in programs that give one buffer for both.
  const bool copies_operand = (reduction && !data.contiguous()) || (fetches(opcode) && result.address == data.address);
  const bool copies_target = reduction && !mapped.contiguous();
  if (opcode == Opcode::compare_and_swap || (size > 0 ? data : result).device != device ||
      (reduction && !datatype::has_device_kernel(*reduction)) ||
      ((copies_operand || copies_target) && !device->memory().has_room_for(2 * size))) {
    return false;
  }

  ScratchBuffer operand_scratch(size, device);
  ScratchBuffer target_scratch(size, device);
  const Buffer operand = copies_operand ? operand_scratch.all() : data;
  const Buffer packed_target = copies_target ? target_scratch.all() : mapped;
  if (copies_operand) datatype::copy(data, operand);

  const AccumulateLocks::Guard guard(locks, span);
  if (fetches(opcode)) datatype::copy(mapped, result);
  if (!reduction) {
    datatype::copy(operand, mapped);
    return true;
  }
  if (copies_target) datatype::copy(mapped, packed_target, size);
  reduction->combine(packed_target.part(0, size), operand, packed_target.part(0, size));
  if (copies_target) datatype::copy(packed_target, mapped);
  return true;
}

void RmaAccess::update_on_host(const Buffer& mapped, AddressableRegion region, WindowRange span) const {
  // A fetch may overwrite the operand, in programs that give one buffer for both.
  const bool operand_in_place = data.addressable() && !fetches(opcode);
  const Bytes most = mapped.device                                           ? datatype::StagingBuffers::capacity
                     : device() || (operand_in_place && mapped.contiguous()) ? longest_locked_piece
                                                                             : datatype::Staging::capacity;
  PieceBuffer packed_operand(most);
  PieceBuffer packed_target(most);
  PieceBuffer fetched(most);
  std::vector<StridedIovec> iovecs;
  for (Bytes at = 0, length = 0; at < size(); at += length) {
    length = piece_at(at, most);
    const Bytes operand_length = operand_size(at, length);
    const std::span operand =
        operand_in_place ? std::span(data.data() + at, operand_length) : packed_operand.first(operand_length);
    if (!operand_in_place) pack_operand(at, operand);
    std::byte* const old_data = !fetches(opcode)       ? nullptr
                                : result.addressable() ? result.data() + at
                                                       : fetched.first(length).data();
    const Piece piece{opcode, length, operand, old_data};

    if (mapped.addressable()) {
      update.apply(piece, region, span.offset + at);
    } else if (region.locks.uses_atomic_instructions()) {
      make_iovecs(target, at, length, length, iovecs);
      update.apply(piece, region, iovecs);
    } else {
      const std::span packed = packed_target.first(length);
      const AccumulateLocks::Guard guard(region.locks, span);
      datatype::pack(mapped, at, packed);
      datatype::unpack(packed.first(update.apply_to_copy(piece, packed.data())), mapped, at);
    }
    if (old_data && !result.addressable()) datatype::unpack(fetched.first(length), result, at);
  }
}

}  // namespace starling::rma
