// The only form in which a target's layout is sent: part of the target buffer, as a list of strided iovecs in type-map
// order.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "datatype/buffer.hpp"
#include "datatype/cursor.hpp"
#include "rma/wire.hpp"

namespace starling::rma {

/// The most bytes that one list describes.
inline constexpr Bytes longest_piece = 1 << 30;

/// Replaces `iovecs` with those that hold `size` bytes of the packed form from `position` on. Returns false as soon as
/// it is known that this takes more than `most` iovecs.
bool make_iovecs(const Buffer& buffer, Bytes position, Bytes size, std::size_t most, std::vector<StridedIovec>& iovecs);

/// The shortest range that holds all the iovecs, which must lie within a window.
WindowRange span_of(std::span<const StridedIovec> iovecs);

/// Calls `visit(offset, length)` for each run, in order.
void for_each_run(std::span<const StridedIovec> iovecs, auto visit) {
  for (const StridedIovec& iovec : iovecs) {
    for (Bytes run = 0; run < iovec.count; ++run) visit(iovec.offset + run * iovec.stride, Bytes{iovec.length});
  }
}

/// Calls `visit(run)` for each run of the first `size` bytes of a target buffer, until that returns false. Returns true
/// if it never did. The size is not 0.
bool for_each_run(const Buffer& buffer, Bytes size, auto visit) {
  if (buffer.contiguous()) return visit(WindowRange{static_cast<Bytes>(buffer.start()), size});
  for (datatype::Cursor cursor(buffer, 0); size > 0;) {
    const datatype::Batch batch = cursor.next(size);
    size -= batch.size();
    const auto visit_run = [&](std::uintptr_t address, Bytes length) {
      return visit(WindowRange{static_cast<Bytes>(address), length});
    };
    if (!batch.for_each_run(visit_run)) return false;
  }
  return true;
}

/// The run of a target buffer that starts at `position` in its packed form, cut to at most `most` bytes.
WindowRange first_run(const Buffer& buffer, Bytes position, Bytes most);

// These two copy between the iovecs, whose offsets count from `base`, and their packed form.
void gather(std::uintptr_t base, std::span<const StridedIovec> iovecs, std::byte* to);
void scatter(const std::byte* from, std::uintptr_t base, std::span<const StridedIovec> iovecs);

}  // namespace starling::rma
