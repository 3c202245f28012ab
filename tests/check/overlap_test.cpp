#include "check/overlap.hpp"

#include <gtest/gtest.h>

#include <array>
#include <list>
#include <random>

#include "datatype/constructors.hpp"

namespace starling::check {
namespace {

struct Held {
  Ref<datatype::Datatype> type;
  std::vector<int> bytes;
  std::optional<Reservation> reservation;
};

TEST(Reservation, ReportsExactlyWhenSomeByteIsClaimedTwice) {
  constexpr int rounds = 3000;
  static const std::array<char, rounds> places{};  // So that each is a new place in the program.
  std::mt19937 random(1);
  const auto between = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  std::array<int, 2048> claims{};
  std::list<Held> held;
  int clashes = 0;
  for (int round = 0; round < rounds; ++round) {
    const int start = between(700, 1300);
    const int rows = between(1, 6);
    const int length = between(0, 1) == 0 ? between(1, 4) : between(1, 90);
    const int stride = between(-100, 100);
    Held& next = held.emplace_back();
    next.type = datatype::make_vector(rows, length, stride, datatype::byte_type(), datatype::Form::plain);
    bool clash = false;
    for (int byte = 0; byte < rows * length; ++byte) {
      clash |= claims[next.bytes.emplace_back(start + byte / length * stride + byte % length)]++ > 0;
    }

    const Buffer buffer{static_cast<std::uintptr_t>(start), 1, next.type.get()};
    testing::internal::CaptureStderr();
    next.reservation.emplace(std::span(&buffer, 1), CallSite{"MPI_Irecv", &places[round]});
    ASSERT_EQ(testing::internal::GetCapturedStderr().find("overlaps") != std::string::npos, clash) << round;
    clashes += clash ? 1 : 0;

    while (std::ssize(held) > between(0, 12)) {
      for (const int byte : held.front().bytes) --claims[byte];
      held.pop_front();
    }
  }
  EXPECT_GT(clashes, rounds / 10);
  EXPECT_LT(clashes, rounds - rounds / 10);
}

}  // namespace
}  // namespace starling::check
