#include "io/device_conversion.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "datatype/element_count.hpp"

namespace starling::io {
namespace {

/// The most bytes that a slice holds or spans, unless it is one element. It makes the start of a copy negligible.
constexpr Bytes slice_size = 1 << 20;

/// An image keeps the alignment of its buffer up to this many bytes, which is enough for any type.
constexpr Bytes image_alignment = 64;

/// Calls `visit(slice, image, file_bytes)` for the first `count` elements of the buffer, in order.
void for_each_slice(const Buffer& buffer, Count count, std::span<std::byte> file, auto visit) {
  const Datatype& type = *buffer.type;
  const Bytes step = std::abs(type.extent());
  const Count length = std::min(std::max<Count>(slice_size / std::max(step, type.size()), 1), count);
  const Bytes reach = (length - 1) * step;
  const Bytes lowest = type.true_lower_bound() - (type.extent() < 0 ? reach : 0);
  // The pages of a long gap are never touched, and so take only address space.
  const auto memory = std::make_unique_for_overwrite<std::byte[]>(reach + type.true_extent() + image_alignment);
  const std::uintptr_t first_address = reinterpret_cast<std::uintptr_t>(memory.get()) - lowest;
  const Bytes size_in_file = std::ssize(file) / buffer.count;
  for (Count first = 0; first < count; first += length) {
    const Buffer slice = buffer.slice(first, std::min(length, count - first));
    const Buffer image{first_address + (slice.address - first_address) % image_alignment, slice.count, &type};
    visit(slice, image, file.subspan(first * size_in_file, slice.count * size_in_file));
  }
}

}  // namespace

void encode_anywhere(const Converter& converter, const Buffer& from, std::span<std::byte> to) {
  if (!from.device) return converter.encode(from, to);
  for_each_slice(from, from.count, to, [&](const Buffer& slice, const Buffer& image, std::span<std::byte> file) {
    datatype::copy(slice, image);
    converter.encode(image, file);
  });
}

void decode_anywhere(const Converter& converter, std::span<std::byte> from, const Buffer& to, Count basic_elements) {
  if (!to.device) return converter.decode(from, to, basic_elements);
  const Count period = to.type->signature().basic_elements;
  const Count count = (basic_elements + period - 1) / period;
  if (count == 0) return;
  for_each_slice(to, count, from, [&](const Buffer& slice, const Buffer& image, std::span<std::byte> file) {
    const Count present = std::min(basic_elements, slice.count * period);
    converter.decode(file, image, present);
    datatype::copy(image, slice, datatype::size_of_basic_elements(present, *to.type));
    basic_elements -= present;
  });
}

}  // namespace starling::io
