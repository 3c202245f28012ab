#include "datatype/named_types.hpp"

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "datatype/numbers.hpp"
#include "datatype/static_objects.hpp"

namespace starling::datatype {
namespace {

static_assert(sizeof(long) == 8 && sizeof(void*) == 8 && sizeof(wchar_t) == 4 && sizeof(bool) == 1,
              "the table below is for 64-bit Linux");

struct BasicRow {
  Named handle;
  const char* name;
  TypeFamily family;
  Format format;
  int narrowed_size = 0;  ///< The size in external32, if that differs from the native size.

  [[nodiscard]] constexpr int size() const { return size_of(format) * (family == TypeFamily::complex ? 2 : 1); }
  [[nodiscard]] constexpr int external_size() const { return narrowed_size != 0 ? narrowed_size : size(); }
};

constexpr auto basic_rows = std::to_array<BasicRow>({
    {Named::byte, "MPI_BYTE", TypeFamily::byte, Format::uint8},
    {Named::packed, "MPI_PACKED", TypeFamily::none, Format::uint8},
    {Named::aint, "MPI_AINT", TypeFamily::multi_language, Format::int64},
    {Named::count, "MPI_COUNT", TypeFamily::multi_language, Format::int64},
    {Named::offset, "MPI_OFFSET", TypeFamily::multi_language, Format::int64},

    // The standard does not let MPI_CHAR be reduced, but programs do it and other implementations allow it.
    {Named::c_char, "MPI_CHAR", TypeFamily::c_integer, std::is_signed_v<char> ? Format::int8 : Format::uint8},
    {Named::wchar, "MPI_WCHAR", TypeFamily::none, Format::uint32, 2},
    {Named::c_bool, "MPI_C_BOOL", TypeFamily::logical, Format::uint8},
    {Named::signed_char, "MPI_SIGNED_CHAR", TypeFamily::c_integer, Format::int8},
    {Named::c_short, "MPI_SHORT", TypeFamily::c_integer, Format::int16},
    {Named::c_int, "MPI_INT", TypeFamily::c_integer, Format::int32},
    {Named::c_long, "MPI_LONG", TypeFamily::c_integer, Format::int64, 4},
    {Named::long_long, "MPI_LONG_LONG_INT", TypeFamily::c_integer, Format::int64},
    {Named::unsigned_char, "MPI_UNSIGNED_CHAR", TypeFamily::c_integer, Format::uint8},
    {Named::unsigned_short, "MPI_UNSIGNED_SHORT", TypeFamily::c_integer, Format::uint16},
    {Named::c_unsigned, "MPI_UNSIGNED", TypeFamily::c_integer, Format::uint32},
    {Named::unsigned_long, "MPI_UNSIGNED_LONG", TypeFamily::c_integer, Format::uint64, 4},
    {Named::unsigned_long_long, "MPI_UNSIGNED_LONG_LONG", TypeFamily::c_integer, Format::uint64},
    {Named::int8, "MPI_INT8_T", TypeFamily::c_integer, Format::int8},
    {Named::int16, "MPI_INT16_T", TypeFamily::c_integer, Format::int16},
    {Named::int32, "MPI_INT32_T", TypeFamily::c_integer, Format::int32},
    {Named::int64, "MPI_INT64_T", TypeFamily::c_integer, Format::int64},
    {Named::uint8, "MPI_UINT8_T", TypeFamily::c_integer, Format::uint8},
    {Named::uint16, "MPI_UINT16_T", TypeFamily::c_integer, Format::uint16},
    {Named::uint32, "MPI_UINT32_T", TypeFamily::c_integer, Format::uint32},
    {Named::uint64, "MPI_UINT64_T", TypeFamily::c_integer, Format::uint64},
    {Named::c_float, "MPI_FLOAT", TypeFamily::floating_point, Format::float32},
    {Named::c_double, "MPI_DOUBLE", TypeFamily::floating_point, Format::float64},
    {Named::long_double, "MPI_LONG_DOUBLE", TypeFamily::floating_point, Format::long_double},
    {Named::c_float_complex, "MPI_C_COMPLEX", TypeFamily::complex, Format::float32},
    {Named::c_double_complex, "MPI_C_DOUBLE_COMPLEX", TypeFamily::complex, Format::float64},
    {Named::c_long_double_complex, "MPI_C_LONG_DOUBLE_COMPLEX", TypeFamily::complex, Format::long_double},

    {Named::cxx_bool, "MPI_CXX_BOOL", TypeFamily::logical, Format::uint8},
    {Named::cxx_float_complex, "MPI_CXX_FLOAT_COMPLEX", TypeFamily::complex, Format::float32},
    {Named::cxx_double_complex, "MPI_CXX_DOUBLE_COMPLEX", TypeFamily::complex, Format::float64},
    {Named::cxx_long_double_complex, "MPI_CXX_LONG_DOUBLE_COMPLEX", TypeFamily::complex, Format::long_double},

    {Named::character, "MPI_CHARACTER", TypeFamily::none, Format::uint8},
    {Named::logical, "MPI_LOGICAL", TypeFamily::logical, Format::int32},
    {Named::logical1, "MPI_LOGICAL1", TypeFamily::logical, Format::int8},
    {Named::logical2, "MPI_LOGICAL2", TypeFamily::logical, Format::int16},
    {Named::logical4, "MPI_LOGICAL4", TypeFamily::logical, Format::int32},
    {Named::logical8, "MPI_LOGICAL8", TypeFamily::logical, Format::int64},
    {Named::logical16, "MPI_LOGICAL16", TypeFamily::logical, Format::int128},
    {Named::integer, "MPI_INTEGER", TypeFamily::fortran_integer, Format::int32},
    {Named::integer1, "MPI_INTEGER1", TypeFamily::fortran_integer, Format::int8},
    {Named::integer2, "MPI_INTEGER2", TypeFamily::fortran_integer, Format::int16},
    {Named::integer4, "MPI_INTEGER4", TypeFamily::fortran_integer, Format::int32},
    {Named::integer8, "MPI_INTEGER8", TypeFamily::fortran_integer, Format::int64},
    {Named::integer16, "MPI_INTEGER16", TypeFamily::fortran_integer, Format::int128},
    {Named::real, "MPI_REAL", TypeFamily::floating_point, Format::float32},
    {Named::double_precision, "MPI_DOUBLE_PRECISION", TypeFamily::floating_point, Format::float64},
    {Named::real2, "MPI_REAL2", TypeFamily::floating_point, Format::float16},
    {Named::real4, "MPI_REAL4", TypeFamily::floating_point, Format::float32},
    {Named::real8, "MPI_REAL8", TypeFamily::floating_point, Format::float64},
    {Named::real16, "MPI_REAL16", TypeFamily::floating_point, Format::float128},
    {Named::complex, "MPI_COMPLEX", TypeFamily::complex, Format::float32},
    {Named::double_complex, "MPI_DOUBLE_COMPLEX", TypeFamily::complex, Format::float64},
    {Named::complex4, "MPI_COMPLEX4", TypeFamily::complex, Format::float16},
    {Named::complex8, "MPI_COMPLEX8", TypeFamily::complex, Format::float32},
    {Named::complex16, "MPI_COMPLEX16", TypeFamily::complex, Format::float64},
    {Named::complex32, "MPI_COMPLEX32", TypeFamily::complex, Format::float128},

    {Named::c_float16, "MPIX_C_FLOAT16", TypeFamily::floating_point, Format::float16},
    {Named::bfloat16, "MPIX_BFLOAT16", TypeFamily::floating_point, Format::bfloat16},
    {Named::c_short_float_complex, "MPIX_C_SHORT_FLOAT_COMPLEX", TypeFamily::complex, Format::float16},
    {Named::cxx_short_float_complex, "MPIX_CXX_SHORT_FLOAT_COMPLEX", TypeFamily::complex, Format::float16},
});

struct BasicObject {
  constexpr BasicObject(const BasicRow& basic)
      : type(static_cast<base::Handle>(basic.handle), basic.name,
             {.family = basic.family, .format = basic.format, .size = static_cast<std::uint8_t>(basic.size())},
             {.size = basic.size(),
              .extent = basic.size(),
              .true_extent = basic.size(),
              .alignment = alignment_of(basic.format),
              .layout = Layout::run(0, basic.size())},
             {{}, 1, basic.external_size()}) {}

  Datatype type;
};

constinit StaticObjects<BasicObject, basic_rows> basic_objects;

constexpr std::size_t row_of(Named handle) {
  std::size_t row = 0;
  while (basic_rows[row].handle != handle) ++row;
  return row;
}

constexpr Bytes round_up(Bytes size, int alignment) { return (size + alignment - 1) / alignment * alignment; }

/// Laid out like a C struct of the value and the index.
struct PairRow {
  constexpr PairRow(Named pair_handle, const char* pair_name, Named value_handle, Named index_handle)
      : handle(pair_handle),
        name(pair_name),
        value(basic_rows[row_of(value_handle)]),
        index(basic_rows[row_of(index_handle)]),
        members{{{1, &basic_objects[row_of(value_handle)].type}, {1, &basic_objects[row_of(index_handle)].type}}} {}

  Named handle;
  const char* name;
  BasicRow value;
  BasicRow index;
  std::array<Signature::Member, 2> members;
  int size = value.size() + index.size();
  int alignment = std::max(alignment_of(value.format), alignment_of(index.format));
  Bytes end = round_up(value.size(), alignment_of(index.format)) + index.size();
};

constexpr auto pair_rows = std::to_array<PairRow>({
    {Named::short_int, "MPI_SHORT_INT", Named::c_short, Named::c_int},
    {Named::two_int, "MPI_2INT", Named::c_int, Named::c_int},
    {Named::long_int, "MPI_LONG_INT", Named::c_long, Named::c_int},
    {Named::float_int, "MPI_FLOAT_INT", Named::c_float, Named::c_int},
    {Named::double_int, "MPI_DOUBLE_INT", Named::c_double, Named::c_int},
    {Named::long_double_int, "MPI_LONG_DOUBLE_INT", Named::long_double, Named::c_int},
    {Named::two_integer, "MPI_2INTEGER", Named::integer, Named::integer},
    {Named::two_real, "MPI_2REAL", Named::real, Named::real},
    {Named::two_double_precision, "MPI_2DOUBLE_PRECISION", Named::double_precision, Named::double_precision},
});

// The one pair that has a gap between its two parts.
constexpr std::array<Bytes, 2> short_int_offsets{0, alignof(int)};
constexpr std::array<Bytes, 3> short_int_starts{0, sizeof(short), sizeof(short) + sizeof(int)};
constexpr LayoutList short_int_runs{.run_offsets = short_int_offsets, .parts = {}, .starts = short_int_starts};

struct PairObject {
  constexpr PairObject(const PairRow& pair)
      : type(static_cast<base::Handle>(pair.handle), pair.name,
             {TypeFamily::pair, pair.value.format, pair.index.format, static_cast<std::uint8_t>(pair.size)},
             {.size = pair.size,
              .extent = round_up(pair.end, pair.alignment),
              .true_extent = pair.end,
              .alignment = pair.alignment,
              .layout = {.body_size = pair.size, .list = pair.handle == Named::short_int ? &short_int_runs : nullptr}},
             {pair.members, 2, pair.value.external_size() + pair.index.external_size()}) {}

  Datatype type;
};

constinit StaticObjects<PairObject, pair_rows> pair_objects;

}  // namespace

constinit const std::array<Datatype*, 0x100> named_types = [] {
  const auto index_of = [](Named handle) { return static_cast<base::Handle>(handle) - null_type_handle; };
  std::array<Datatype*, 0x100> table{};
  for (std::size_t row = 0; row < basic_rows.size(); ++row) {
    table[index_of(basic_rows[row].handle)] = &basic_objects[row].type;
  }
  for (std::size_t row = 0; row < pair_rows.size(); ++row) {
    table[index_of(pair_rows[row].handle)] = &pair_objects[row].type;
  }
  return table;
}();

}  // namespace starling::datatype
