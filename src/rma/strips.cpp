#include "rma/strips.hpp"

#include <cstring>

#include "datatype/copy_kernels.hpp"
#include "datatype/cursor.hpp"

namespace starling::rma {
namespace {

/// Runs of one length that are evenly spaced join one strip, as any two do.
void append_run(std::vector<Strip>& strips, Bytes offset, Bytes length) {
  if (!strips.empty() && strips.back().length == length) {
    Strip& last = strips.back();
    if (last.count == 1) last.stride = offset - last.offset;
    if (offset == last.offset + last.count * last.stride) {
      ++last.count;
      return;
    }
  }
  strips.push_back({offset, 0, static_cast<std::uint32_t>(length), 1});
}

datatype::Batch as_batch(std::uintptr_t base, const Strip& strip) {
  return {.address = base + strip.offset, .count = strip.count, .stride = strip.stride, .row_size = strip.length};
}

}  // namespace

bool cut_strips(const Buffer& buffer, Bytes position, Bytes size, std::size_t most, std::vector<Strip>& strips) {
  strips.clear();
  if (buffer.contiguous()) {
    append_run(strips, reinterpret_cast<Bytes>(buffer.data()) + position, size);
    return most > 0;
  }
  for (datatype::Cursor cursor(buffer, position); size > 0 && strips.size() <= most;) {
    const datatype::Batch batch = cursor.next(size);
    const auto offset = static_cast<Bytes>(batch.address);
    size -= batch.size();
    if (!batch.list) {
      strips.push_back(
          {offset, batch.stride, static_cast<std::uint32_t>(batch.row_size), static_cast<std::uint32_t>(batch.count)});
      continue;
    }
    batch.for_each_run([&](std::uintptr_t address, Bytes length) {
      append_run(strips, static_cast<Bytes>(address), length);
      return strips.size() <= most;
    });
  }
  return strips.size() <= most;
}

void gather(std::uintptr_t base, std::span<const Strip> strips, std::byte* to) {
  for (const Strip& strip : strips) datatype::gather(as_batch(base, strip), std::exchange(to, to + strip.size()));
}

void scatter(const std::byte* from, std::uintptr_t base, std::span<const Strip> strips) {
  for (const Strip& strip : strips) datatype::scatter(std::exchange(from, from + strip.size()), as_batch(base, strip));
}

}  // namespace starling::rma
