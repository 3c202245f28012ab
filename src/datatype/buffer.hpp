// The standard's (address, count, datatype), and copies to and from its packed form, in which the data stands in
// type-map order with no gaps. Any part of the packed form can be asked for, in any order.
//
// `pack`, `unpack` and `copy` are the way to a buffer's bytes, in any kind of memory. They throw a gpu::Error if a
// GPU's driver fails. Code may touch the bytes itself only if the buffer is `addressable`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "datatype/copy_bytes.hpp"
#include "datatype/datatype.hpp"

namespace starling::gpu {
class Device;
}

namespace starling::datatype {

/// A buffer owns nothing. Its datatype is committed, and count x size does not overflow.
struct Buffer {
  std::uintptr_t address = 0;  ///< An integer, because MPI_BOTTOM is null and displacements are added to it.
  Count count = 0;
  const Datatype* type = &byte_type();
  gpu::Device* device = nullptr;  ///< The GPU that has the memory. Null if the CPU can touch it.

  static Buffer of_bytes(std::uintptr_t address, Bytes size, gpu::Device* device) {
    return {address, size, &byte_type(), device};
  }
  static Buffer of_bytes(const void* data, Bytes size) {
    return {reinterpret_cast<std::uintptr_t>(data), size, &byte_type()};
  }

  // These describe the library's own objects, which are sent as plain bytes.
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  static Buffer of_value(const T& value) {
    return of_bytes(&value, sizeof value);
  }
  static Buffer of_values(const auto& values) {
    return of_bytes(values.data(), std::ssize(std::as_bytes(std::span(values))));
  }

  [[nodiscard]] Bytes size() const { return count * type->size(); }
  [[nodiscard]] Layout layout() const { return type->shape().layout.continued(count, type->extent()); }

  /// Whether the packed form is just the memory from `start` on. That says nothing about who can touch it.
  [[nodiscard]] bool contiguous() const { return type->contiguous(count); }
  [[nodiscard]] std::uintptr_t start() const { return address + type->true_lower_bound(); }

  /// For fast paths. The compiler would guess that a pointer is not null, and so take the host's path for the cold one.
  [[nodiscard, gnu::always_inline]] bool on_device() const { return __builtin_expect(device != nullptr, false); }

  /// Whether the CPU can touch the packed form, at `data`.
  [[nodiscard]] bool addressable() const { return contiguous() && !on_device(); }
  [[nodiscard]] std::byte* data() const { return reinterpret_cast<std::byte*>(start()); }

  /// `length` elements, starting from element `first`.
  [[nodiscard]] Buffer slice(Count first, Count length) const {
    return {address + static_cast<std::uintptr_t>(first) * type->extent(), length, type, device};
  }

  /// Some bytes of a contiguous buffer.
  [[nodiscard]] Buffer part(Bytes offset, Bytes length) const { return of_bytes(start() + offset, length, device); }
};

// These are for a buffer that is not addressable. In a copy, that is the source.
void pack_indirectly(const Buffer& from, Bytes offset, std::span<std::byte> to);
void unpack_indirectly(std::span<const std::byte> from, const Buffer& to, Bytes offset);
void copy_indirectly(const Buffer& from, const Buffer& to, Bytes size);

/// Fills `to` with the packed form from `offset` on. The range lies within the packed form and may split an element.
inline void pack(const Buffer& from, Bytes offset, std::span<std::byte> to) {
  if (to.empty()) return;
  if (from.addressable()) [[likely]] {
    copy_bytes({from.data() + offset, to.size()}, to.data());
  } else {
    pack_indirectly(from, offset, to);
  }
}

/// The reverse of pack. It writes no byte that is not in the type map.
inline void unpack(std::span<const std::byte> from, const Buffer& to, Bytes offset) {
  if (from.empty()) return;
  if (to.addressable()) [[likely]] {
    copy_bytes(from, to.data() + offset);
  } else {
    unpack_indirectly(from, to, offset);
  }
}

/// Copies the first `size` bytes of one packed form to the start of another, which does not overlap it.
inline void copy(const Buffer& from, const Buffer& to, Bytes size) {
  if (from.addressable()) [[likely]] {
    unpack({from.data(), static_cast<std::size_t>(size)}, to, 0);
  } else {
    copy_indirectly(from, to, size);
  }
}
inline void copy(const Buffer& from, const Buffer& to) { copy(from, to, from.size()); }

}  // namespace starling::datatype

namespace starling {
using datatype::Buffer;
}
