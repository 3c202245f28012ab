// Copies and fills. Their ranges are checked when they are started, and their bytes move when they are waited for.
#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "address_space.hpp"
#include "stream.hpp"

namespace stand_in {
namespace {

/// One side of a copy. It has several pieces only if it is in a range of several allocations from cuMemMap.
struct CopySide {
  std::vector<std::span<std::byte>> pieces;
  const Allocation* first = nullptr;  ///< Null for pageable memory.

  [[nodiscard]] bool on_host() const { return !first || first->on_host(); }
  [[nodiscard]] bool is_synchronous() const {
    return (first && first->sync_memops) || (current_context().flags & ctx_sync_memops) != 0;
  }
};

CopySide copy_side(Range range, Access wanted) {
  require(range.start != 0 && range.end() > range.start);
  CopySide side{{}, address_space().holding(range.start)};
  if (!side.first) {
    if (address_space().is_device_address(range.start))
      misuse("the device address %#llx is not allocated", range.start);
    side.pieces.emplace_back(reinterpret_cast<std::byte*>(range.start), range.size);
    return side;
  }
  if (side.first->kind != Allocation::Kind::mapped) {
    require(side.first->range.contains(range));
    side.pieces.emplace_back(side.first->alias(range.start), range.size);
    return side;
  }
  for (DevicePointer at = range.start; at < range.end(); at += side.pieces.back().size()) {
    const Allocation* allocation = address_space().holding(at);
    require(allocation != nullptr && std::ranges::max(allocation->access) >= wanted);
    side.pieces.emplace_back(allocation->alias(at), std::min(range.end(), allocation->range.end()) - at);
  }
  return side;
}

void move_bytes(const CopySide& from, const CopySide& to) {
  auto next_target = to.pieces.begin();
  std::span<std::byte> target;
  for (std::span<std::byte> source : from.pieces) {
    while (!source.empty()) {
      if (target.empty()) target = *next_target++;
      const std::size_t size = std::min(source.size(), target.size());
      std::memcpy(target.data(), source.data(), size);
      source = source.subspan(size);
      target = target.subspan(size);
    }
  }
}

struct Copy {
  Copy(DevicePointer to_address, DevicePointer from_address, std::size_t size)
      : from{from_address, size},
        to{to_address, size},
        source(copy_side(from, Access::read)),
        target(copy_side(to, Access::read_write)) {
    if (from.overlaps(to)) misuse("the %zu bytes at %#llx and at %#llx overlap", size, from.start, to.start);
  }

  void operator()() const { move_bytes(source, target); }
  [[nodiscard]] Work work() const { return {*this, from, to}; }

  Range from;
  Range to;
  CopySide source;
  CopySide target;
};

/// The call returns once the driver has the bytes in a buffer of its own, and not once they are on the device.
Work staged(const Copy& copy) {
  const std::span<std::byte> source = copy.source.pieces.front();
  return {[bytes = std::vector(source.begin(), source.end()), target = copy.target]() mutable {
            move_bytes({{bytes}}, target);
          },
          {},
          copy.to};
}

}  // namespace

STAND_IN_EXPORT Result cuMemcpyAsync(DevicePointer to, DevicePointer from, std::size_t size, StreamHandle handle) {
  return call(__func__, [&] {
    Stream& stream = stream_of(handle);
    if (size > 0) stream.start(Copy(to, from, size).work());
  });
}

STAND_IN_EXPORT Result cuMemcpy(DevicePointer to, DevicePointer from, std::size_t size) {
  return call(__func__, [&] {
    Stream& stream = stream_of(nullptr);
    if (size == 0) return;
    const Copy copy(to, from, size);
    const bool from_pinned = copy.source.first && copy.source.on_host();
    const bool waits = copy.target.on_host() || copy.target.first->cpu_can_touch() || from_pinned ||
                       copy.source.is_synchronous() || copy.target.is_synchronous();
    const bool stages = !waits && !copy.source.first;
    if (stages) stream.finish();
    stream.start(stages ? staged(copy) : copy.work());
    if (waits) stream.finish();
  });
}

STAND_IN_EXPORT Result cuMemsetD8_v2(DevicePointer address, unsigned char value, std::size_t size) {
  return call(__func__, [&] {
    Stream& stream = stream_of(nullptr);
    if (size == 0) return;
    const CopySide target = copy_side({address, size}, Access::read_write);
    require(target.first != nullptr);
    const auto fill = [target, value] {
      for (const std::span<std::byte> piece : target.pieces) std::memset(piece.data(), value, piece.size());
    };
    stream.start({fill, {}, {address, size}});
    if (target.on_host() || target.is_synchronous()) stream.finish();
  });
}

}  // namespace stand_in
