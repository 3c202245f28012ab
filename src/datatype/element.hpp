// What a predefined datatype holds, as far as reductions and conversions need to know.
#pragma once

#include <cstddef>
#include <cstdint>

namespace starling::datatype {

/// The standard's groups of datatypes, by which it says what each predefined operation accepts.
enum class TypeFamily : std::uint8_t {
  none,  ///< Text, packed data, or a mixture.
  c_integer,
  fortran_integer,
  multi_language,
  floating_point,
  complex,
  logical,
  byte,
  pair,
};

/// How a number is stored.
enum class Format : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  int128,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  float128,
  long_double,
};
inline constexpr std::size_t format_count = static_cast<std::size_t>(Format::long_double) + 1;

struct Element {
  TypeFamily family = TypeFamily::none;
  Format format = Format::uint8;        ///< For a complex number, of each half. For a pair, of the value.
  Format index_format = Format::uint8;  ///< Of a pair's index.
  std::uint8_t size = 1;                ///< Packed, in bytes.
};

}  // namespace starling::datatype
