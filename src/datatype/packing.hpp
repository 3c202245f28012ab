// MPI_Pack, MPI_Unpack and their external forms, which copy to or from a user's buffer and advance a position in it.
//
// A position outside the buffer is an Error of class arg, and too little space or data after it is one of class
// truncate. In both cases nothing is written and the position is unchanged. A size beyond 64 bits is an Error of class
// value_too_large.
#pragma once

#include <string_view>

#include "datatype/buffer.hpp"

namespace starling::datatype {

Bytes packed_size(Count count, const Datatype& type);
void pack_at(const Buffer& from, const Buffer& packed, Bytes& position);
void unpack_at(const Buffer& packed, Bytes& position, const Buffer& to);

// Any representation but "external32" is an Error of class unsupported_datarep.
Bytes external_size(std::string_view representation, Count count, const Datatype& type);
void pack_external_at(std::string_view representation, const Buffer& from, const Buffer& packed, Bytes& position);
void unpack_external_at(std::string_view representation, const Buffer& packed, Bytes& position, const Buffer& to);

}  // namespace starling::datatype
