#include "datatype/predefined.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cfloat>
#include <complex>
#include <set>

#include "datatype/element_count.hpp"
#include "model.hpp"

namespace starling::datatype {
namespace {

TEST(Predefined, AreFoundByTheirHandlesAlone) {
  std::set<std::string> names;
  for (std::uint64_t handle = 0; handle < base::predefined_handles; ++handle) {
    const Datatype* type = find_named_type(handle);
    if (!type) continue;
    EXPECT_EQ(type->handle(), handle);
    EXPECT_TRUE(type->committed() && type->predefined() && !type->derived()) << type->name();
    names.insert(type->name());
  }
  EXPECT_EQ(names.size(), 74U);
  EXPECT_EQ(byte_type().name(), "MPI_BYTE");
  EXPECT_EQ(find_named_type(null_type_handle), nullptr);
  EXPECT_EQ(find_named_type(std::uint64_t{1} << 32 | byte_type().handle()), nullptr);
}

/// The extent, the true extent and the alignment.
using Measures = std::vector<Bytes>;

Measures measures_of(const Datatype& type) { return {type.extent(), type.true_extent(), type.shape().alignment}; }

template <typename T>
void check_basic(std::initializer_list<Named> types) {
  for (const Named which : types) {
    EXPECT_EQ(measures_of(named_type(which)), (Measures{sizeof(T), sizeof(T), alignof(T)})) << named_type(which).name();
  }
}

template <typename Value, typename Index>
void check_pair(const Datatype* type) {
  struct Pair {
    Value value;
    Index index;
  };
  ASSERT_NE(type, nullptr);
  EXPECT_EQ(measures_of(*type), (Measures{sizeof(Pair), offsetof(Pair, index) + sizeof(Index), alignof(Pair)}));
  EXPECT_EQ(basic_elements_in(sizeof(Value) + sizeof(Index), *type), 2);
}

TEST(Predefined, MatchTheLanguagesTypes) {
  using enum Named;
  check_basic<char>({c_char, signed_char, unsigned_char, int8, uint8, byte, packed, character, integer1, logical1});
  check_basic<bool>({c_bool, cxx_bool});
  check_basic<wchar_t>({wchar});
  check_basic<short>({c_short, unsigned_short, int16, uint16, integer2, logical2, real2, c_float16, bfloat16});
  check_basic<int>({c_int, c_unsigned, int32, uint32, integer, integer4, logical, logical4});
  check_basic<long>({c_long, unsigned_long, long_long, unsigned_long_long, int64, uint64, aint, count, offset});
  check_basic<long>({integer8, logical8});
  check_basic<__int128_t>({integer16, logical16, real16});
  check_basic<float>({c_float, real, real4});
  check_basic<double>({c_double, double_precision, real8});
  check_basic<long double>({long_double});
  check_basic<std::array<short, 2>>({complex4, c_short_float_complex, cxx_short_float_complex});
  check_basic<std::complex<float>>({c_float_complex, cxx_float_complex, complex, complex8});
  check_basic<std::complex<double>>({c_double_complex, cxx_double_complex, double_complex, complex16});
  check_basic<std::complex<long double>>({c_long_double_complex, cxx_long_double_complex, complex32});
  check_pair<short, int>(&named_type(short_int));
  check_pair<int, int>(&named_type(two_int));
  check_pair<long, int>(&named_type(long_int));
  check_pair<float, int>(&named_type(float_int));
  check_pair<double, int>(&named_type(double_int));
  check_pair<long double, int>(&named_type(long_double_int));
  check_pair<int, int>(&named_type(two_integer));
  check_pair<float, float>(&named_type(two_real));
  check_pair<double, double>(&named_type(two_double_precision));
}

TEST(Predefined, BySize) {
  EXPECT_EQ(match_size(TypeClass::integer, 2).name(), "MPI_INTEGER2");
  EXPECT_EQ(match_size(TypeClass::real, 2).name(), "MPI_REAL2");
  EXPECT_EQ(match_size(TypeClass::complex, 4).name(), "MPI_COMPLEX4");
  EXPECT_EQ(match_size(TypeClass::real, 16).name(), "MPI_REAL16");
  EXPECT_EQ(match_size(TypeClass::complex, 16).name(), "MPI_COMPLEX16");
  EXPECT_ERROR(match_size(TypeClass::real, 3), arg, "size is 3");
  EXPECT_ERROR(match_size(std::bit_cast<TypeClass>(1), 4), arg, "typeclass is 1");
}

TEST(Predefined, ByPrecisionAndRange) {
  EXPECT_EQ((Measures{f90_integer(2).size(), f90_integer(3).size(), f90_integer(9).size(), f90_integer(10).size(),
                      f90_integer(38).size()}),
            (Measures{1, 2, 4, 8, 16}));
  EXPECT_EQ((Measures{f90_real(6, 37).size(), f90_real(7, undefined).size(), f90_real(undefined, 38).size(),
                      f90_real(16, 0).size(), f90_complex(15, 307).size(), f90_complex(33, 4931).size()}),
            (Measures{4, 8, 8, 16, 16, 32}));
  EXPECT_EQ(f90_real(LDBL_DIG, undefined).element().format, Format::long_double);
  EXPECT_ERROR(f90_integer(39), arg, "r is 39");
  EXPECT_ERROR(f90_real(34, undefined), arg, "p is 34");
  EXPECT_ERROR(f90_complex(undefined, undefined), arg, "both");

  const Datatype& type = f90_real(5, undefined);
  EXPECT_EQ(&type, &f90_real(5, undefined));
  EXPECT_NE(&type, &f90_real(4, undefined));
  EXPECT_TRUE(type.committed() && !type.derived());
  const Contents& contents = contents_of(type, CountForm::plain, 2, 0, 0, 0);
  EXPECT_EQ(contents.combiner, Combiner::f90_real);
  EXPECT_EQ(contents.integers, (std::vector{5, undefined}));
}

TEST(Predefined, ValueIndexPairs) {
  const auto pair = [](Named value, Named index) { return value_index_pair(named_type(value), named_type(index)); };
  EXPECT_EQ(pair(Named::c_double, Named::c_int), &named_type(Named::double_int));
  EXPECT_EQ(pair(Named::real, Named::real), &named_type(Named::two_real));
  EXPECT_EQ(pair(Named::c_double, Named::c_float), nullptr);
  EXPECT_EQ(pair(Named::complex, Named::c_int), nullptr);
  EXPECT_EQ(value_index_pair(*make_dup(named_type(Named::c_int)), named_type(Named::c_int)), nullptr);
  EXPECT_EQ(pair(Named::c_float, Named::uint64), nullptr);
}

}  // namespace
}  // namespace starling::datatype
