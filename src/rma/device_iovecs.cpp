#include "rma/device_iovecs.hpp"

#include <algorithm>

#include "datatype/description.hpp"
#include "datatype/scratch.hpp"
#include "datatype/shape_builder.hpp"
#include "rma/iovecs.hpp"

namespace starling::rma {
namespace {

Ref<const datatype::Datatype> type_of(std::span<const StridedIovec> iovecs) {
  const datatype::Datatype& byte = datatype::byte_type();
  datatype::DatatypeBuilder new_type(datatype::Combiner::hindexed, datatype::CountForm::large_count);
  datatype::ShapeBuilder builder(new_type.lists());
  for (const auto& [offset, stride, length, count] : iovecs) {
    builder.append(repeated(byte.shape(), 0, length, 1, new_type.lists()), offset, count, stride);
  }
  const datatype::Shape shape = std::move(builder).finish();
  return std::move(new_type).finish(shape, byte);
}

}  // namespace

DeviceIovecs::DeviceIovecs(AddressableRegion region, const ExposedRanges& ranges, std::span<const StridedIovec> iovecs)
    : region_(region), iovecs_(iovecs) {
  std::vector<StridedIovec> stretch;
  gpu::Device* device = nullptr;
  const auto end_stretch = [&] {
    if (!stretch.empty()) stretches_.push_back({type_of(stretch), device});
    stretch.clear();
  };
  ranges.for_each_part(iovecs, [&](const StridedIovec& part, gpu::Device* owner) {
    if (owner != device) end_stretch();
    device = owner;
    stretch.push_back(part);
  });
  end_stretch();
}

void DeviceIovecs::execute(const Piece& piece, const Update& update) const {
  if (piece.opcode == Opcode::put) return scatter(piece.operand);
  if (piece.opcode == Opcode::get) return gather(std::span(piece.fetched, piece.size));
  ScratchBuffer scratch(piece.size);
  const std::span packed = scratch.bytes();
  const AccumulateLocks::Guard guard(region_.locks, span_of(iovecs_));
  gather(packed);
  scatter(packed.first(update.apply_to_copy(piece, packed.data())));
}

void DeviceIovecs::gather(std::span<std::byte> to) const {
  for (const Stretch& stretch : stretches_) {
    const std::size_t size = std::min<std::size_t>(stretch.type->size(), to.size());
    datatype::pack(buffer_of(stretch), 0, to.first(size));
    to = to.subspan(size);
  }
}

void DeviceIovecs::scatter(std::span<const std::byte> from) const {
  for (const Stretch& stretch : stretches_) {
    const std::size_t size = std::min<std::size_t>(stretch.type->size(), from.size());
    datatype::unpack(from.first(size), buffer_of(stretch), 0);
    from = from.subspan(size);
  }
}

}  // namespace starling::rma
