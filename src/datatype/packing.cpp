#include "datatype/packing.hpp"

#include "base/error.hpp"
#include "datatype/checked.hpp"
#include "datatype/external32.hpp"
#include "datatype/scratch.hpp"

namespace starling::datatype {
namespace {

/// Returns `size` bytes of the user's buffer from the position on. `argument` is the name of the buffer's size.
[[gnu::always_inline]] inline Buffer part_at(const Buffer& packed, const char* argument, Bytes position, Bytes size) {
  const Bytes end = packed.count;
  if (position < 0 || position > end) {
    fail(ErrorClass::arg, "position is {}, which is outside the buffer ({} = {})", base::grouped(position), argument,
         base::grouped(end));
  }
  if (size > end - position) {
    fail(ErrorClass::truncate, "the data takes {} bytes, but the buffer has {} left ({} = {}, position = {})",
         base::grouped(size), base::grouped(end - position), argument, base::grouped(end), base::grouped(position));
  }
  return packed.part(position, size);
}

}  // namespace

Bytes packed_size(Count count, const Datatype& type) { return checked_product(count, type.size()); }

void pack_at(const Buffer& from, const Buffer& packed, Bytes& position) {
  const Bytes size = from.size();
  const Buffer to = part_at(packed, "outsize", position, size);
  to.on_device() ? copy(from, to, size) : pack(from, 0, {to.data(), static_cast<std::size_t>(size)});
  position += size;
}

void unpack_at(const Buffer& packed, Bytes& position, const Buffer& to) {
  const Bytes size = to.size();
  const Buffer from = part_at(packed, "insize", position, size);
  from.on_device() ? copy(from, to, size) : unpack({from.data(), static_cast<std::size_t>(size)}, to, 0);
  position += size;
}

Bytes external_size(std::string_view representation, Count count, const Datatype& type) {
  if (representation != "external32") {
    fail(ErrorClass::unsupported_datarep, R"(datarep is "{}", but only "external32" can be packed)", representation);
  }
  return checked_product(count, type.signature().external_size);
}

void pack_external_at(std::string_view representation, const Buffer& from, const Buffer& packed, Bytes& position) {
  const Buffer to = part_at(packed, "outsize", position, external_size(representation, from.count, *from.type));
  ScratchBuffer on_host(to.count);
  to_external32(from, to.device ? on_host.bytes().data() : to.data());
  if (to.device) copy(on_host.all(), to);
  position += to.count;
}

void unpack_external_at(std::string_view representation, const Buffer& packed, Bytes& position, const Buffer& to) {
  const Buffer from = part_at(packed, "insize", position, external_size(representation, to.count, *to.type));
  ScratchBuffer on_host(from.count);
  if (from.device) copy(from, on_host.all());
  from_external32(from.device ? on_host.bytes().data() : from.data(), to);
  position += from.count;
}

}  // namespace starling::datatype
