// The C++ type behind each Format, and access to such numbers at any address.
#pragma once

#include <bit>
#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>

#include "datatype/element.hpp"
#include "datatype/short_floats.hpp"

namespace starling::datatype {

using Int128 = __int128_t;
using Uint128 = __uint128_t;

/// IEEE binary128.
#if LDBL_MANT_DIG == 113
using Quad = long double;
#else
using Quad = __float128;
#endif

template <std::size_t Size>
using UnsignedOfSize =
    std::tuple_element_t<std::countr_zero(Size),
                         std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Uint128>>;

/// Calls `visit.operator()<T>()` with the format's type.
template <typename Visitor>
constexpr auto with_type_of(Format format, Visitor visit) {
  switch (format) {
    case Format::int8:
      return visit.template operator()<std::int8_t>();
    case Format::int16:
      return visit.template operator()<std::int16_t>();
    case Format::int32:
      return visit.template operator()<std::int32_t>();
    case Format::int64:
      return visit.template operator()<std::int64_t>();
    case Format::int128:
      return visit.template operator()<Int128>();
    case Format::uint8:
      return visit.template operator()<std::uint8_t>();
    case Format::uint16:
      return visit.template operator()<std::uint16_t>();
    case Format::uint32:
      return visit.template operator()<std::uint32_t>();
    case Format::uint64:
      return visit.template operator()<std::uint64_t>();
    case Format::float16:
      return visit.template operator()<Half>();
    case Format::bfloat16:
      return visit.template operator()<Bfloat>();
    case Format::float32:
      return visit.template operator()<float>();
    case Format::float64:
      return visit.template operator()<double>();
    case Format::float128:
      return visit.template operator()<Quad>();
    case Format::long_double:
      break;
  }
  return visit.template operator()<long double>();
}

constexpr int size_of(Format format) {
  return with_type_of(format, []<typename T>() -> int { return sizeof(T); });
}

constexpr int alignment_of(Format format) {
  return with_type_of(format, []<typename T>() -> int { return alignof(T); });
}

template <typename T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// Equal values give equal bytes: the six that x87's long double leaves unused become zero.
template <typename T>
void store(std::byte* to, T value) {
  constexpr std::size_t used = std::is_same_v<T, long double> && LDBL_MANT_DIG == 64 ? 10 : sizeof value;
  std::memcpy(to, &value, used);
  if constexpr (used < sizeof value) std::memset(to + used, 0, sizeof value - used);
}

}  // namespace starling::datatype
