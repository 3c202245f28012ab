#include "job/rank_set.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>
#include <vector>

namespace starling::job {
namespace {

TEST(RankSet, ReadsAsRanges) {
  EXPECT_EQ(RankSet(std::vector{3}).text(), "rank 3");
  EXPECT_EQ(RankSet(std::vector{7, 1, 5, 4, 6, 4}).text(), "ranks 1, 4-7");
  EXPECT_EQ(RankSet(std::vector{1, 4, 5}).complement(7).text(), "ranks 0, 2-3, 6");
}

TEST(RankSet, AgreesWithASetOfSingleRanks) {
  constexpr int job_size = 20;
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::set<int> model;
    RankSet ranks;
    for (int part = 0; part < 3; ++part) {
      RankSet more;
      for (auto count = random() % 12; count > 0; --count) {
        const int rank = static_cast<int>(random() % job_size);
        model.insert(rank);
        more.add(rank);
      }
      std::string bytes;
      more.put(bytes);
      std::string_view rest = bytes;
      ranks.add(RankSet::take(rest, job_size));
    }
    EXPECT_EQ(ranks.size(), std::ssize(model));
    EXPECT_EQ(ranks.text(), RankSet(std::vector(model.begin(), model.end())).text());
    EXPECT_EQ(ranks.complement(job_size).size(), job_size - ranks.size());
    ranks.add(ranks.complement(job_size));
    EXPECT_EQ(ranks.text(), "ranks 0-19");
  }
}

}  // namespace
}  // namespace starling::job
