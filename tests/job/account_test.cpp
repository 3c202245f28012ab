#include "job/account.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace starling::job {
namespace {

std::string folded(int size, auto account_of) {
  std::map<int, std::string> accounts;
  for (int rank = 0; rank < size; ++rank) accounts[rank] = account_of(rank);
  return fold(accounts, size);
}

TEST(Fold, KeepsADetailOnlyWhereRanksAgreeOnIt) {
  const auto account = [](int rank) { return (rank < 3 ? "a" : "b") + as_detail(rank == 4 ? " x" : " y"); };
  EXPECT_EQ(folded(5, account), "  ranks 0-2: a y\n  ranks 3-4: b\n");
}

TEST(Fold, FindsNeighboursTheShorterWayRound) {
  const auto account = [](int rank) { return "for " + mention(Process{rank == 2 ? 2 : (rank + 5) % 6}) + "\nmore"; };
  EXPECT_EQ(folded(6, account),
            "  ranks 0-1, 4-5 (each as r): for rank r-1\n      more\n  ranks 2-3: for rank 2\n      more\n");
}

TEST(Fold, StaysShortAndStillShowsTheOddOneOut) {
  const std::string text = folded(100'000, [](int rank) {
    return rank == 77'777 ? "in B" : rank % 2 == 0 ? "in C" : "in A, tag " + std::to_string(rank);
  });
  EXPECT_EQ(std::ranges::count(text, '\n'), 11) << text;
  EXPECT_NE(text.find("  rank 77777: in B\n"), std::string::npos) << text;
  EXPECT_NE(text.find(" 22 and 49,988 more: in C\n"), std::string::npos) << text;
  EXPECT_NE(text.find("more: in A, likewise\n"), std::string::npos) << text;
}

}  // namespace
}  // namespace starling::job
