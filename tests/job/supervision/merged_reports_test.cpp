#include "job/supervision/merged_reports.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/rank_report.hpp"

namespace starling::job {
namespace {

std::string merged(int size, auto report_of) {
  MergedReports reports(size);
  for (int rank = 0; rank < size; ++rank) reports.add(rank, report_of(rank));
  reports.fold();
  return reports.text(MergedReports::Processes::hidden);
}

TEST(MergeReports, KeepsADetailOnlyWhereRanksAgreeOnIt) {
  const auto report = [](int rank) { return (rank < 3 ? "a" : "b") + as_detail(rank == 4 ? " x" : " y"); };
  EXPECT_EQ(merged(5, report), "  ranks 0-2: a y\n  ranks 3-4: b\n");
}

TEST(MergeReports, FindsNeighboursTheShorterWayRound) {
  const auto report = [](int rank) { return "for " + format_rank(Process{rank == 2 ? 2 : (rank + 5) % 6}) + "\nmore"; };
  EXPECT_EQ(merged(6, report),
            "  ranks 0-1, 4-5 (each as r): for rank r-1\n      more\n  ranks 2-3: for rank 2\n      more\n");
}

TEST(MergeReports, StaysShortAndStillShowsTheOutlier) {
  const std::string text = merged(100'000, [](int rank) {
    return rank == 77'777 ? "in B" : rank % 2 == 0 ? "in C" : "in A, tag " + std::to_string(rank);
  });
  EXPECT_EQ(std::ranges::count(text, '\n'), 11) << text;
  EXPECT_NE(text.find("  rank 77777: in B\n"), std::string::npos) << text;
  EXPECT_NE(text.find(" 22 and 49,988 more: in C\n"), std::string::npos) << text;
  EXPECT_NE(text.find("more: in A, likewise\n"), std::string::npos) << text;
}

TEST(MergeReports, TellsRanksInOneCallApartByTheirStacks) {
  const std::string text = merged(1000, [](int rank) {
    const std::vector<std::string> frames{"exchange at a.c:3", rank == 900 ? "restart at a.c:9" : "step at a.c:6"};
    return base::format("in A, tag {}", rank) + as_stack(frames);
  });
  EXPECT_NE(text.find("  ranks 8-899, 901-999: in A, likewise\n      stack: exchange at a.c:3\n             step at"),
            std::string::npos)
      << text;
  EXPECT_TRUE(
      text.ends_with("  rank 900: in A, tag 900\n      stack: exchange at a.c:3\n             restart at a.c:9\n"))
      << text;
}

TEST(MergeReports, KeepsARankInMpiAmongManyThatComputeOnDifferentLines) {
  const std::string text = merged(2000, [](int rank) {
    const std::vector frames{base::format("solve at a.c:{}", rank)};
    return rank == 1234 ? "waiting" : "running" + as_stack(frames);
  });
  EXPECT_LT(std::ranges::count(text, '\n'), 30) << text;
  EXPECT_NE(text.find("  rank 1234: waiting\n"), std::string::npos) << text;
  EXPECT_NE(text.find("-1233, 1235-1999: in other places\n"), std::string::npos) << text;
}

}  // namespace
}  // namespace starling::job
