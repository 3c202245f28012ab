// The 16-bit floating-point datatypes, which are extensions. An implementation's header may have any of them.
#include <array>
#include <bit>

#include "support/harness.hpp"

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace mpi_test {
namespace {

struct ShortFormat {
  MPI_Datatype type;
  const char* name;
  int fraction_bits;

  /// The number must be positive, and small enough to be exact.
  [[nodiscard]] std::uint16_t bits_of(unsigned number) const {
    const int exponent = static_cast<int>(std::bit_width(number)) - 1;
    const int bias = (1 << (14 - fraction_bits)) - 1;
    return ((exponent + bias - 1) << fraction_bits) + (number << fraction_bits >> exponent);
  }
};

std::vector<ShortFormat> short_formats() {
  return {
#ifdef MPIX_C_FLOAT16
      {MPIX_C_FLOAT16, "MPIX_C_FLOAT16", 10},
#endif
#ifdef MPIX_BFLOAT16
      {MPIX_BFLOAT16, "MPIX_BFLOAT16", 7},
#endif
  };
}

TEST(DatatypeShortFloat, HasANameAndTwoBytesInExternal32) {
  ONLY_ON_STARLING();
  for (const ShortFormat& format : short_formats()) {
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;
    MPI_Type_get_name(format.type, name, &length);
    expect_equal(std::string_view(name), format.name);

    // The second number is a signalling NaN, which no conversion may touch.
    const std::array<std::uint16_t, 2> numbers{0x3e01, 0xff81};
    std::array<std::uint8_t, 4> packed{};
    MPI_Aint position = 0;
    MPI_Pack_external("external32", numbers.data(), 2, format.type, packed.data(), 4, &position);
    expect(position == 4 && packed == std::array<std::uint8_t, 4>{0x3e, 0x01, 0xff, 0x81});
    std::array<std::uint16_t, 2> unpacked{};
    position = 0;
    MPI_Unpack_external("external32", packed.data(), 4, &position, unpacked.data(), 2, format.type);
    expect(unpacked == numbers);
  }
}

TEST(DatatypeShortFloat, IsReducedAcrossRanks) {
  for (const ShortFormat& format : short_formats()) {
    for (const int count : {1, 100, 50'001}) {
      std::vector<std::uint16_t> own;
      std::vector<std::uint16_t> sums;
      std::vector<std::uint16_t> largest;
      for (int index = 0; index < count; ++index) {
        const int base = 1 + index % 7;
        own.push_back(format.bits_of(base + (world_rank() == index % world_size() ? 2 : 0)));
        sums.push_back(format.bits_of(base * world_size() + 2));
        largest.push_back(format.bits_of(base + 2));
      }
      std::vector<std::uint16_t> result(count);
      MPI_Allreduce(own.data(), result.data(), count, format.type, MPI_SUM, MPI_COMM_WORLD);
      expect(result == sums);
      MPI_Allreduce(own.data(), result.data(), count, format.type, MPI_MAX, MPI_COMM_WORLD);
      expect(result == largest);
    }
  }
}

TEST(DatatypeShortFloat, IsAccumulatedAtomically) {
  constexpr int rounds = 10;
  for (const ShortFormat& format : short_formats()) {
    // Starling uses atomic instructions for the first granularity, and locks for the second.
    for (const char* granularity : {"2", "0"}) {
      MPI_Info info;
      MPI_Info_create(&info);
      MPI_Info_set(info, "mpi_accumulate_granularity", granularity);
      std::uint16_t* counters = nullptr;
      MPI_Win window;
      MPI_Win_allocate(4, 2, info, MPI_COMM_WORLD, &counters, &window);
      MPI_Info_free(&info);
      counters[0] = counters[1] = format.bits_of(3);
      const std::uint16_t one = format.bits_of(1);
      MPI_Win_fence(0, window);
      for (int round = 0; round < rounds; ++round)
        MPI_Accumulate(&one, 1, format.type, 0, 1, 1, format.type, MPI_SUM, window);
      MPI_Win_fence(0, window);
      expect_equal(counters[0], format.bits_of(3));
      expect_equal(counters[1], format.bits_of(3 + (world_rank() == 0 ? rounds * world_size() : 0)));
      MPI_Win_free(&window);
    }
  }
}

#ifdef MPIX_C_SHORT_FLOAT_COMPLEX
TEST(DatatypeShortFloat, HasComplexForms) {
  const ShortFormat half{MPIX_SHORT_FLOAT, "", 10};
  for (MPI_Datatype type : {MPIX_C_SHORT_FLOAT_COMPLEX, MPIX_CXX_SHORT_FLOAT_COMPLEX}) {
    const std::array factor{half.bits_of(3), half.bits_of(1)};
    std::array product{half.bits_of(4), half.bits_of(2)};
    MPI_Reduce_local(factor.data(), product.data(), 1, type, MPI_PROD);
    expect(product == std::array{half.bits_of(10), half.bits_of(10)});
  }
  expect_equal(MPIX_SHORT_FLOAT, MPIX_C_FLOAT16);
}
#endif

}  // namespace
}  // namespace mpi_test
