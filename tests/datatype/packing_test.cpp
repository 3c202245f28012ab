#include "datatype/packing.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <complex>

#include "datatype/predefined.hpp"
#include "model.hpp"

namespace starling::datatype {
namespace {

TEST(Packing, ThePositionMovesOnlyOnSuccess) {
  std::array values{1, 2, 3};
  const Buffer all{address_of(&values), 3, &named_type(Named::c_int)};
  Memory packed(17);
  Bytes position = 1;
  pack_at(all, Buffer::of_values(packed), position);
  EXPECT_EQ(position, 13);
  EXPECT_ERROR(pack_at(all, Buffer::of_values(packed), position), truncate,
               "12 bytes, but the buffer has 4 left (outsize = 17");
  EXPECT_ERROR(unpack_at(Buffer::of_values(packed), position, all), truncate, "insize = 17");
  EXPECT_ERROR(pack_external_at("external32", all, Buffer::of_values(packed), position), truncate, "12 bytes");
  EXPECT_EQ(position, 13);
  pack_at(all.slice(0, 1), Buffer::of_values(packed), position);

  position = 5;
  unpack_at(Buffer::of_values(packed), position, all);
  EXPECT_EQ(values, (std::array{2, 3, 1}));
  EXPECT_EQ(position, 17);

  position = 18;
  EXPECT_ERROR(pack_at(all.slice(0, 0), Buffer::of_values(packed), position), arg, "position is 18");
  position = -1;
  EXPECT_ERROR(unpack_at(Buffer::of_values(packed), position, all), arg, "position is -1");
}

TEST(Packing, Sizes) {
  EXPECT_EQ(packed_size(Count{1} << 40, named_type(Named::double_int)), Bytes{12} << 40);
  EXPECT_ERROR(packed_size(Count{1} << 62, named_type(Named::c_int)), value_too_large, "64 bits");
  EXPECT_EQ(external_size("external32", 3, named_type(Named::long_int)), 24);
  EXPECT_EQ(external_size("external32", 1, f90_real(18, undefined)), 16);
  EXPECT_ERROR(external_size("native", 1, byte_type()), unsupported_datarep, "\"native\"");
}

/// Compares the external form with hexadecimal text, and reads it back.
template <typename T>
void check_external(Named which, T value, const std::string& hexadecimal) {
  const Datatype& type = named_type(which);
  Memory external(external_size("external32", 1, type));
  Bytes position = 0;
  pack_external_at("external32", {address_of(&value), 1, &type}, Buffer::of_values(external), position);
  std::string text;
  for (const std::byte byte : external) text += base::format("{:02x}", static_cast<int>(byte));
  EXPECT_EQ(text, hexadecimal) << type.name();

  T read{};
  position = 0;
  unpack_external_at("external32", Buffer::of_values(external), position, {address_of(&read), 1, &type});
  EXPECT_TRUE(read == value) << type.name();
  EXPECT_EQ(position, std::ssize(external));
}

TEST(External32, KnownBytes) {
  check_external(Named::c_char, 'A', "41");
  check_external(Named::wchar, L'\ufb01', "fb01");
  check_external(Named::c_bool, true, "01");
  check_external(Named::logical, 1, "00000001");
  check_external(Named::c_short, short{-2}, "fffe");
  check_external(Named::c_int, 0x01020304, "01020304");
  check_external(Named::c_long, -3L, "fffffffd");
  check_external(Named::unsigned_long, 0xf1020304UL, "f1020304");
  check_external(Named::aint, 0x0102030405060708L, "0102030405060708");
  check_external(Named::integer16, __int128_t{0x0102} << 64 | 3, "00000000000001020000000000000003");
  check_external(Named::c_float, -1.5F, "bfc00000");
  check_external(Named::c_double, 0.1, "3fb999999999999a");
  check_external(Named::long_double, -1.5L - 0x1p-63L, "bfff8000000000000002000000000000");
  check_external(Named::c_float_complex, std::complex(1.0F, -2.0F), "3f800000c0000000");
  check_external(Named::cxx_long_double_complex, std::complex(1.0L, 2.0L),
                 "3fff000000000000000000000000000040000000000000000000000000000000");
  check_external(Named::long_int, std::pair(-2L, 7), "fffffffe00000007");
}

TEST(External32, AnyByteMakesALogicalTrue) {
  const Memory external{std::byte{0x80}, {}, {}, {}};
  int logical = 0;
  Bytes position = 0;
  unpack_external_at("external32", Buffer::of_values(external), position,
                     {address_of(&logical), 1, &named_type(Named::logical)});
  EXPECT_EQ(logical, 1);
}

TEST(External32, RandomDatatypes) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    Random random(seed);
    const Sample sample = random_sample(random, 3);
    const Laid laid(sample, random.between(0, 3), random);

    Memory expected = laid.packed();
    auto number = expected.begin();
    for (const TypeMap::Entry& entry : sample.map_of(laid.buffer.count).entries) {
      const Bytes width = std::min<Bytes>(entry.basic->size(), 8);
      for (Bytes at = 0; at < entry.basic->size(); at += width, number += width) {
        if constexpr (std::endian::native == std::endian::little) std::reverse(number, number + width);
      }
    }
    Memory external(external_size("external32", laid.buffer.count, *sample.type));
    Bytes position = 0;
    pack_external_at("external32", laid.buffer, Buffer::of_values(external), position);
    ASSERT_TRUE(external == expected) << sample.text;

    Memory target = random.bytes(std::ssize(laid.memory));
    expected = target;
    for (const Bytes place : laid.places) expected[place] = laid.memory[place];
    position = 0;
    unpack_external_at("external32", Buffer::of_values(external), position, laid.buffer_in(target));
    ASSERT_TRUE(target == expected) << sample.text;
  }
}

}  // namespace
}  // namespace starling::datatype
