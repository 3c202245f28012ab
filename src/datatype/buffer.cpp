#include "datatype/buffer.hpp"

#include <algorithm>

#include "datatype/copy_kernels.hpp"
#include "datatype/cursor.hpp"
#include "datatype/device_copy.hpp"
#include "datatype/staging.hpp"

namespace starling::datatype {
namespace {

[[gnu::noinline]] void pack_from_device(const Buffer& from, Bytes offset, std::span<std::byte> to) {
  StagedReader reader(from, offset, offset + std::ssize(to));
  for (Bytes done = 0; done < std::ssize(to);) {
    const std::span piece = reader.read(offset + done);
    copy_bytes(piece, &to[done]);
    done += std::ssize(piece);
  }
}

[[gnu::noinline]] void unpack_to_device(std::span<const std::byte> from, const Buffer& to, Bytes offset) {
  StagedWriter writer(to);
  writer.write(from, offset);
  writer.finish();
}

}  // namespace

void pack_indirectly(const Buffer& from, Bytes offset, std::span<std::byte> to) {
  if (from.on_device()) return pack_from_device(from, offset, to);
  Cursor cursor(from, offset);
  gather(cursor, to);
}

void unpack_indirectly(std::span<const std::byte> from, const Buffer& to, Bytes offset) {
  if (to.on_device()) return unpack_to_device(from, to, offset);
  Cursor cursor(to, offset);
  scatter(from, cursor);
}

void copy_indirectly(const Buffer& from, const Buffer& to, Bytes size) {
  if (size == 0) return;
  if (to.addressable()) return pack_indirectly(from, 0, {to.data(), static_cast<std::size_t>(size)});
  if (from.on_device() || to.on_device()) return copy_with_device(from, to, size);

  Cursor source(from, 0);
  Cursor target(to, 0);
  Staging staging;
  for (Bytes left = size; left > 0; left -= Staging::capacity) {
    const auto piece = staging.first(std::min(left, Staging::capacity));
    gather(source, piece);
    scatter(piece, target);
  }
}

}  // namespace starling::datatype
