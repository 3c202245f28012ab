#include "datatype/external32.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>
#include <vector>

#include "datatype/copy_kernels.hpp"
#include "datatype/cursor.hpp"
#include "datatype/numbers.hpp"
#include "datatype/scratch.hpp"
#include "datatype/staging.hpp"

namespace starling::datatype {
namespace {

/// Copies a number between this machine's byte order and big-endian, either way.
template <std::size_t Size>
void copy_reordered(const std::byte* from, std::byte* to) {
  std::array<std::byte, Size> bytes;
  std::memcpy(bytes.data(), from, Size);
  if constexpr (std::endian::native == std::endian::little) std::reverse(bytes.begin(), bytes.end());
  std::memcpy(to, bytes.data(), Size);
}

/// Converts `size` bytes' worth of native numbers.
struct External32Conversion {
  void (*encode)(const std::byte* native, std::byte* external, Bytes size);
  void (*decode)(const std::byte* external, std::byte* native, Bytes size);
};

/// `Meaning` is the type that a value passes through.
template <typename Native, typename External, typename Meaning = Native>
constexpr External32Conversion external32_conversion{
    [](const std::byte* native, std::byte* external, Bytes size) {
      for (const std::byte* end = native + size; native != end; native += sizeof(Native)) {
        const auto value = static_cast<External>(static_cast<Meaning>(load<Native>(native)));
        copy_reordered<sizeof value>(reinterpret_cast<const std::byte*>(&value), external);
        external += sizeof value;
      }
    },
    [](const std::byte* external, std::byte* native, Bytes size) {
      for (const std::byte* end = native + size; native != end; native += sizeof(Native)) {
        External value;
        copy_reordered<sizeof value>(external, reinterpret_cast<std::byte*>(&value));
        store(native, static_cast<Native>(static_cast<Meaning>(value)));
        external += sizeof value;
      }
    },
};

External32Conversion conversion_for(const Datatype& basic) {
  const Element element = basic.element();
  if (element.format == Format::long_double) return external32_conversion<long double, Quad>;
  if (basic.signature().external_size < basic.size()) {
    if (element.format == Format::int64) return external32_conversion<std::int64_t, std::int32_t>;
    if (element.format == Format::uint64) return external32_conversion<std::uint64_t, std::uint32_t>;
    return external32_conversion<std::uint32_t, std::uint16_t>;
  }
  return with_type_of(element.format, [&]<typename T>() {
    using Bits = UnsignedOfSize<sizeof(T)>;
    return element.family == TypeFamily::logical ? external32_conversion<Bits, Bits, bool>
                                                 : external32_conversion<Bits, Bits>;
  });
}

bool is_made_of_bytes(const Datatype& type) { return type.element().family == TypeFamily::byte; }

/// Calls `visit(count, basic)` for the buffer's signature in order, with pieces that fit the staging area.
template <typename Visitor>
void for_each_piece(const Buffer& buffer, Visitor visit) {
  std::vector<Signature::Member> pending{Signature::Member::of(buffer.count, *buffer.type)};
  while (!pending.empty()) {
    const Datatype& type = *pending.back().type;
    const auto members = type.signature().members;
    const Count count = members.empty() ? std::min(pending.back().count, Staging::capacity / type.size()) : 1;
    pending.back().count -= count;
    if (pending.back().count == 0) pending.pop_back();
    if (members.empty()) {
      visit(count, type);
    } else {
      pending.insert(pending.end(), members.rbegin(), members.rend());
    }
  }
}

}  // namespace

// MPI_BYTE needs no conversion. For other data that is the CPU's work, so the data of a device goes through a packed
// copy on the host.

void to_external32(const Buffer& from, std::byte* to) {
  if (from.size() == 0) return;
  if (is_made_of_bytes(*from.type)) return pack(from, 0, {to, static_cast<std::size_t>(from.size())});
  ScratchBuffer on_host(from.size());
  if (from.device) copy(from, on_host.all());
  Cursor cursor(from.device ? on_host.all() : from, 0);
  Staging native;
  for_each_piece(from, [&](Count count, const Datatype& basic) {
    gather(cursor, native.first(count * basic.size()));
    conversion_for(basic).encode(native.data(), to, count * basic.size());
    to += count * basic.signature().external_size;
  });
}

void from_external32(const std::byte* from, const Buffer& to) {
  if (to.size() == 0) return;
  if (is_made_of_bytes(*to.type)) return unpack({from, static_cast<std::size_t>(to.size())}, to, 0);
  ScratchBuffer on_host(to.size());
  Cursor cursor(to.device ? on_host.all() : to, 0);
  Staging native;
  for_each_piece(to, [&](Count count, const Datatype& basic) {
    conversion_for(basic).decode(from, native.data(), count * basic.size());
    scatter(native.first(count * basic.size()), cursor);
    from += count * basic.signature().external_size;
  });
  if (to.device) copy(on_host.all(), to);
}

}  // namespace starling::datatype
