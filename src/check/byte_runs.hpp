// The addresses that a buffer covers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "datatype/cursor.hpp"

namespace starling::check {

struct ByteInterval {
  std::uintptr_t start;
  std::uintptr_t end;
};

/// The smallest interval that contains a buffer, which must not be empty.
inline ByteInterval bounds_of(const Buffer& buffer) {
  const Bytes to_last = (buffer.count - 1) * buffer.type->extent();
  const std::uintptr_t start = buffer.address + buffer.type->true_lower_bound() + std::min<Bytes>(to_last, 0);
  return {start, start + buffer.type->true_extent() + std::abs(to_last)};
}

/// Calls `visit(interval)` for each contiguous run in the first `size` bytes of the packed form, in that order, until
/// it returns false or has been called `limit` times. Returns true if it has seen them all.
bool for_each_run(const Buffer& buffer, Bytes size, std::size_t limit, auto visit) {
  if (size == 0) return true;
  if (buffer.contiguous()) return visit(ByteInterval{buffer.start(), buffer.start() + size});
  for (datatype::Cursor cursor(buffer, 0); size > 0;) {
    const datatype::Batch batch = cursor.next(size);
    size -= batch.size();
    const auto visit_run = [&](std::uintptr_t address, Bytes length) {
      return limit-- > 0 && visit(ByteInterval{address, address + length});
    };
    if (!batch.for_each_run(visit_run)) return false;
  }
  return true;
}

/// This bounds the time that one call takes. The later runs of a buffer are not checked.
inline constexpr std::size_t most_runs = 1 << 20;

}  // namespace starling::check
