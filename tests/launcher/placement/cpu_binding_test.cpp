#include "launcher/placement/cpu_binding.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "launcher/options/policy_options.hpp"

namespace starling::launcher {
namespace {

using job::Cpus;
using Shares = std::vector<Cpus>;

/// Two packages of four cores. As on Intel's machines, core N has the CPUs N and N + 8.
constexpr const char* two_packages = "package:2 [numa] l3:1 core:4 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)";

Cpus first_cpus(int count) {
  Cpus cpus(count);
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

Shares placed(int ranks, std::string_view map_by = "", std::string_view bind_to = "",
              const Cpus& allowed = first_cpus(16), const char* machine = two_packages) {
  LaunchRequest request;
  read_mapping(map_by, request);
  if (!bind_to.empty()) read_binding(bind_to, request);
  return compute_cpu_bindings(request.policy(), ranks, {allowed, machine});
}

TEST(Placement, GivesEvenSharesOfWholeCoresByDefault) {
  EXPECT_EQ(placed(2), (Shares{{0, 1, 2, 3, 8, 9, 10, 11}, {4, 5, 6, 7, 12, 13, 14, 15}}));
  EXPECT_EQ(placed(4), (Shares{{0, 1, 8, 9}, {2, 3, 10, 11}, {4, 5, 12, 13}, {6, 7, 14, 15}}));
}

TEST(Placement, BindsNothingWhereThatWouldNotHelp) {
  EXPECT_EQ(placed(1), Shares(1));
  EXPECT_EQ(placed(17), Shares(17));
  EXPECT_EQ(placed(17, "socket"), Shares(17));
  EXPECT_EQ(placed(2, "socket", "none"), Shares(2));
}

TEST(Placement, BindsNothingWhenItFails) {
  EXPECT_EQ(placed(2, "", "core", {100, 101}), Shares(2));
  EXPECT_EQ(placed(2, "", "core", {}), Shares(2));
  EXPECT_EQ(placed(2, "", "core", first_cpus(4), "nonsense"), Shares(2));
}

TEST(Placement, BindsToTheNamedParts) {
  EXPECT_EQ(placed(3, "", "core"), (Shares{{0, 8}, {1, 9}, {2, 10}}));
  EXPECT_EQ(placed(3, "", "hwthread"), (Shares{{0}, {8}, {1}}));
  EXPECT_EQ(placed(2, "core", "hwthread"), (Shares{{0}, {1}}));
  EXPECT_EQ(placed(3, "", "numa", {0, 1, 4, 5}), (Shares{{0, 1}, {4, 5}, {0, 1}}));
  EXPECT_EQ(placed(3, "", "core", {2, 7}), (Shares{{2}, {7}, {2}}));
}

TEST(Placement, MapsRanksToPartsRoundRobin) {
  EXPECT_EQ(placed(4, "socket"), (Shares{{0, 1, 8, 9}, {4, 5, 12, 13}, {2, 3, 10, 11}, {6, 7, 14, 15}}));
  EXPECT_EQ(placed(4, "socket", "core"), (Shares{{0, 8}, {4, 12}, {2, 10}, {6, 14}}));
  EXPECT_EQ(placed(4, "ppr:2:socket", "hwthread"), (Shares{{0}, {2}, {4}, {6}}));
}

TEST(Placement, GivesEachRankTheCoresThatItAsksFor) {
  const Shares in_a_row{{0, 1, 2, 8, 9, 10}, {3, 4, 5, 11, 12, 13}};
  EXPECT_EQ(placed(2, "slot:PE=3"), in_a_row);
  EXPECT_EQ(placed(2, "core:PE=3", "core"), in_a_row);
  EXPECT_EQ(placed(3, "socket:PE=2"), (Shares{{0, 1, 8, 9}, {4, 5, 12, 13}, {2, 3, 10, 11}}));
  EXPECT_EQ(placed(1, "socket:PE=99"), (Shares{{0, 1, 2, 3, 8, 9, 10, 11}}));
}

TEST(Placement, CopesWithMissingAndDoubledParts) {
  EXPECT_EQ(placed(2, "", "core", first_cpus(4), "pu:4"), (Shares{{0}, {1}}));
  EXPECT_EQ(placed(2, "l3cache", "", first_cpus(4), "pu:4"), (Shares{{0, 1}, {2, 3}}));
  EXPECT_EQ(placed(2, "", "numa", first_cpus(4), "package:2 [numa] [numa] pu:2"), (Shares{{0, 1}, {2, 3}}));
}

TEST(Placement, SharesOutExactlyTheAllowedCpus) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    Cpus allowed = first_cpus(48);
    std::shuffle(allowed.begin(), allowed.end(), random);
    allowed.resize(2 + random() % 47);
    std::sort(allowed.begin(), allowed.end());
    const int ranks = static_cast<int>(2 + random() % (allowed.size() - 1));

    Cpus given;
    for (const Cpus& share : placed(ranks, "", "", allowed, "package:2 l3:3 core:4 pu:2")) {
      ASSERT_FALSE(share.empty());
      given.insert(given.end(), share.begin(), share.end());
    }
    std::sort(given.begin(), given.end());
    ASSERT_EQ(given, allowed) << ranks << " ranks";
  }
}

TEST(Placement, SharesNoCoreWhileAnotherIsFree) {
  for (int ranks = 2; ranks <= 24; ++ranks) {
    for (const Cpus& share : placed(ranks, "", "", first_cpus(48), "package:2 l3:3 core:4 pu:2")) {
      ASSERT_TRUE(share.front() % 2 == 0 && share.back() % 2 == 1) << ranks << " ranks";
    }
  }
}

}  // namespace
}  // namespace starling::launcher
