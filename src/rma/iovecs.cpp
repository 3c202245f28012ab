#include "rma/iovecs.hpp"

#include <algorithm>
#include <cstring>

#include "datatype/copy_kernels.hpp"

namespace starling::rma {
namespace {

/// Evenly spaced runs of equal length share one iovec. Any two runs of equal length count as evenly spaced.
void append_run(std::vector<StridedIovec>& iovecs, Bytes offset, Bytes length) {
  if (!iovecs.empty() && iovecs.back().length == length) {
    StridedIovec& last = iovecs.back();
    if (last.count == 1) last.stride = offset - last.offset;
    if (offset == last.offset + last.count * last.stride) {
      ++last.count;
      return;
    }
  }
  iovecs.push_back({offset, 0, static_cast<std::uint32_t>(length), 1});
}

datatype::Batch as_batch(std::uintptr_t base, const StridedIovec& iovec) {
  return {.address = base + iovec.offset, .count = iovec.count, .stride = iovec.stride, .row_size = iovec.length};
}

}  // namespace

bool make_iovecs(const Buffer& buffer, Bytes position, Bytes size, std::size_t most,
                 std::vector<StridedIovec>& iovecs) {
  iovecs.clear();
  if (buffer.contiguous()) {
    append_run(iovecs, static_cast<Bytes>(buffer.start()) + position, size);
    return most > 0;
  }
  for (datatype::Cursor cursor(buffer, position); size > 0 && iovecs.size() <= most;) {
    const datatype::Batch batch = cursor.next(size);
    const auto offset = static_cast<Bytes>(batch.address);
    size -= batch.size();
    if (!batch.list) {
      iovecs.push_back(
          {offset, batch.stride, static_cast<std::uint32_t>(batch.row_size), static_cast<std::uint32_t>(batch.count)});
      continue;
    }
    batch.for_each_run([&](std::uintptr_t address, Bytes length) {
      append_run(iovecs, static_cast<Bytes>(address), length);
      return iovecs.size() <= most;
    });
  }
  return iovecs.size() <= most;
}

WindowRange span_of(std::span<const StridedIovec> iovecs) {
  Bytes start = iovecs.front().offset;
  Bytes end = start;
  for (const StridedIovec& iovec : iovecs) {
    const Bytes last = iovec.offset + iovec.stride * (iovec.count - 1);
    start = std::min({start, iovec.offset, last});
    end = std::max(end, std::max(iovec.offset, last) + iovec.length);
  }
  return {start, end - start};
}

WindowRange first_run(const Buffer& buffer, Bytes position, Bytes most) {
  if (buffer.contiguous()) return {static_cast<Bytes>(buffer.start()) + position, most};
  WindowRange run{};
  datatype::Cursor(buffer, position).next(most).for_each_run([&](std::uintptr_t address, Bytes length) {
    run = {static_cast<Bytes>(address), length};
    return false;
  });
  return run;
}

void gather(std::uintptr_t base, std::span<const StridedIovec> iovecs, std::byte* to) {
  for (const StridedIovec& iovec : iovecs)
    datatype::gather(as_batch(base, iovec), std::exchange(to, to + iovec.size()));
}

void scatter(const std::byte* from, std::uintptr_t base, std::span<const StridedIovec> iovecs) {
  for (const StridedIovec& iovec : iovecs)
    datatype::scatter(std::exchange(from, from + iovec.size()), as_batch(base, iovec));
}

}  // namespace starling::rma
