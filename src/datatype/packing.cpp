#include "datatype/packing.hpp"

#include "base/error.hpp"
#include "datatype/checked.hpp"
#include "datatype/external32.hpp"
#include "datatype/scratch.hpp"

namespace starling::datatype {
namespace {

[[noreturn, gnu::cold, gnu::noinline]] void refuse_part(Bytes end, const char* argument, Bytes position, Bytes size) {
  if (position < 0 || position > end) {
    fail(ErrorClass::arg, "position is {}, which is outside the buffer ({} = {})", base::grouped(position), argument,
         base::grouped(end));
  }
  fail(ErrorClass::truncate, "the data takes {} bytes, but the buffer has {} left ({} = {}, position = {})",
       base::grouped(size), base::grouped(end - position), argument, base::grouped(end), base::grouped(position));
}

/// Throws unless the user's buffer has `size` bytes from the position on. `argument` is the name of the buffer's size.
[[gnu::always_inline]] inline void check_part(const Buffer& packed, const char* argument, Bytes position, Bytes size) {
  if (position < 0 || size > packed.count - position) refuse_part(packed.count, argument, position, size);
}

Buffer part_at(const Buffer& packed, const char* argument, Bytes position, Bytes size) {
  check_part(packed, argument, position, size);
  return packed.part(position, size);
}

}  // namespace

Bytes packed_size(Count count, const Datatype& type) { return checked_product(count, type.size()); }

void pack_at(const Buffer& from, const Buffer& packed, Bytes& position) {
  const Bytes size = from.size();
  check_part(packed, "outsize", position, size);
  if (packed.on_device()) {
    copy(from, packed.part(position, size), size);
  } else {
    pack(from, 0, {packed.data() + position, static_cast<std::size_t>(size)});
  }
  position += size;
}

void unpack_at(const Buffer& packed, Bytes& position, const Buffer& to) {
  const Bytes size = to.size();
  check_part(packed, "insize", position, size);
  if (packed.on_device()) {
    copy(packed.part(position, size), to, size);
  } else {
    unpack({packed.data() + position, static_cast<std::size_t>(size)}, to, 0);
  }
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
