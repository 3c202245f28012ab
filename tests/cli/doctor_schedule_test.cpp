#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

#include "cli/doctor/analysis/schedule.hpp"

namespace starling::cli::doctor {
namespace {

/// Checks that no host is twice in a round and no pair is in two, and returns the pairs.
std::set<std::pair<int, int>> checked_pairs(const std::vector<Round>& rounds, int hosts) {
  std::set<std::pair<int, int>> pairs;
  for (const Round& round : rounds) {
    std::set<int> busy;
    for (const auto [first, second] : round) {
      EXPECT_TRUE(0 <= first && first < second && second < hosts) << hosts;
      EXPECT_TRUE(busy.insert(first).second && busy.insert(second).second) << hosts;
      EXPECT_TRUE(pairs.emplace(first, second).second) << hosts;
    }
  }
  return pairs;
}

TEST(DoctorSchedule, FewHostsGetEveryPairAndSoDoManyOnRequest) {
  for (int hosts = 1; hosts <= 40; ++hosts) {
    EXPECT_EQ(std::ssize(checked_pairs(schedule(hosts, hosts > 8), hosts)), hosts * (hosts - 1) / 2) << hosts;
  }
}

TEST(DoctorSchedule, ManyHostsAreConnectedInFewRounds) {
  for (const int hosts : {9, 10, 11, 14, 15, 16, 17, 100, 999, 1024}) {
    const std::vector<Round> rounds = schedule(hosts, false);
    EXPECT_LE(rounds.size(), 10U);
    std::vector<int> links(hosts);
    std::vector<int> parent(hosts);
    std::iota(parent.begin(), parent.end(), 0);
    const auto root_of = [&](int host) {
      while (parent[host] != host) host = parent[host] = parent[parent[host]];
      return host;
    };
    for (const auto& [first, second] : checked_pairs(rounds, hosts)) {
      parent[root_of(first)] = root_of(second);
      ++links[first];
      ++links[second];
    }
    for (int host = 0; host < hosts; ++host) {
      EXPECT_EQ(root_of(host), root_of(0)) << hosts;
      EXPECT_GE(links[host], 6) << hosts;
    }
  }
}

TEST(DoctorSchedule, AFewSuspectsAreTestedAloneAndManyInBoundedTime) {
  EXPECT_EQ(schedule_again({{0, 1}, {2, 3}}), (std::vector<Round>{{{0, 1}}, {{2, 3}}}));
  std::mt19937 random(1);
  std::vector<Pair> suspects;
  for (const Round& round : schedule(200, false)) {
    for (const Pair pair : round) {
      if (random() % 10 == 0) suspects.push_back(pair);
    }
  }
  const std::vector<Round> rounds = schedule_again(suspects);
  EXPECT_EQ(rounds.size(), 8U);
  EXPECT_EQ(checked_pairs(rounds, 200).size(), suspects.size());
}

}  // namespace
}  // namespace starling::cli::doctor
