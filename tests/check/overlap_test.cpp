#include "check/overlap.hpp"

#include <gtest/gtest.h>

#include <array>
#include <list>
#include <random>

#include "datatype/constructors.hpp"

namespace starling::check {
namespace {

struct PendingReceive {
  Ref<datatype::Datatype> type;
  std::vector<int> bytes;
  std::optional<PendingWrite> pending_write;
};

TEST(PendingWrite, ReportsExactlyWhenSomeByteIsWrittenTwice) {
  constexpr int rounds = 3000;
  static const std::array<char, rounds> places{};  // So that each is a new place in the program.
  std::mt19937 random(1);
  const auto between = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  std::array<int, 2048> writers{};
  std::list<PendingReceive> pending;
  int overlaps = 0;
  for (int round = 0; round < rounds; ++round) {
    const int start = between(700, 1300);
    const int rows = between(1, 6);
    const int length = between(0, 1) == 0 ? between(1, 4) : between(1, 90);
    const int stride = between(-100, 100);
    PendingReceive& next = pending.emplace_back();
    next.type = datatype::make_vector(rows, length, stride, datatype::byte_type(), datatype::CountForm::plain);
    bool overlap = false;
    for (int byte = 0; byte < rows * length; ++byte) {
      overlap |= writers[next.bytes.emplace_back(start + byte / length * stride + byte % length)]++ > 0;
    }

    const Buffer buffer{static_cast<std::uintptr_t>(start), 1, next.type.get()};
    testing::internal::CaptureStderr();
    next.pending_write.emplace(std::span(&buffer, 1), CallSite{"MPI_Irecv", &places[round]}, "receive buffer", false);
    ASSERT_EQ(testing::internal::GetCapturedStderr().find("overlaps") != std::string::npos, overlap) << round;
    overlaps += overlap ? 1 : 0;

    while (std::ssize(pending) > between(0, 12)) {
      for (const int byte : pending.front().bytes) --writers[byte];
      pending.pop_front();
    }
  }
  EXPECT_GT(overlaps, rounds / 10);
  EXPECT_LT(overlaps, rounds - rounds / 10);
}

}  // namespace
}  // namespace starling::check
