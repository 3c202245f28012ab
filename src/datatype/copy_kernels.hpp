// Copies between the host memory at a cursor and its packed form. No byte outside the runs is read or written.
#pragma once

#include <cstddef>
#include <span>

#include "datatype/cursor.hpp"

namespace starling::datatype {

// Both advance the cursor by the span's size.
void gather(Cursor& from, std::span<std::byte> to);
void scatter(std::span<const std::byte> from, Cursor& to);

// These copy one batch, which must not be empty.
void gather(const Batch& from, std::byte* to);
void scatter(const std::byte* from, const Batch& to);

}  // namespace starling::datatype
