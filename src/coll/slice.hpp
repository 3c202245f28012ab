// Ranges of packed data. Algorithms that use messages hold such data in a Buffer, which may be on a GPU, and those in
// the shared-memory segment in a Span.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "datatype/buffer.hpp"
#include "datatype/scratch.hpp"

namespace starling::coll {

/// A contiguous range of host memory.
using Span = std::span<std::byte>;

/// Some of the bytes of packed data.
struct Slice {
  Bytes offset;
  Bytes size;

  [[nodiscard]] Bytes end() const { return offset + size; }
  [[nodiscard]] Span of(Span whole) const { return whole.subspan(offset, size); }
  [[nodiscard]] Buffer of(const Buffer& whole) const { return whole.part(offset, size); }
};

/// The size is not positive if the slices have no byte in common.
inline Slice overlap(Slice one, Slice other) {
  const Bytes begin = std::max(one.offset, other.offset);
  return {begin, std::min(one.end(), other.end()) - begin};
}

/// For bytes on the host.
inline Span span_of(const Buffer& bytes) {
  return {reinterpret_cast<std::byte*>(bytes.address), static_cast<std::size_t>(bytes.count)};
}

}  // namespace starling::coll
