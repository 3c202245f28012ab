#include <gtest/gtest.h>

#include <bit>
#include <iostream>

#include "simulation.hpp"

namespace starling::recovery::test {
namespace {

Simulation all_running(int size, const Script& script, int first_size = 0) {
  return {size, [&](int /*rank*/) { return script; }, first_size};
}

void explore_agreements(int size, const Script& script, int deaths) {
  const auto [states, fault] = all_running(size, script).explore(deaths);
  EXPECT_EQ(fault, "") << size << " ranks";
  std::cout << size << " ranks, up to " << deaths << " deaths: " << states << " states\n" << std::flush;
}

void run_seeds(int size, int seeds, int deaths) {
  using enum Action;
  const Script script{agree, iagree, iagree, agree, agree, close, exit};
  const Script staying(script.begin(), script.end() - 1);
  for (int seed = 0; seed < seeds; ++seed) {
    // Every exit is a notice to every rank, which would be most of the work of a large simulation.
    Simulation simulation = all_running(size, size < 100 ? script : staying, seed % 3 == 0 ? 1 + seed % (size - 1) : 0);
    simulation.run_at_random(seed, 1 + seed % deaths, size * (20 + seed % deaths));
    ASSERT_EQ(simulation.fault(), "") << size << " ranks, seed " << seed;
  }
}

TEST(Agreement, IsLogarithmicWithoutDeaths) {
  for (const int size : {1, 2, 3, 7, 8, 100, 1000, 4096}) {
    Simulation simulation = all_running(size, {Action::agree});
    simulation.run_in_lockstep();
    EXPECT_EQ(simulation.fault(), "");
    EXPECT_EQ(simulation.messages(), 2U * (size - 1));
    EXPECT_LE(simulation.most_messages_from_one_rank(), 3U);
    EXPECT_EQ(simulation.depth(), 2 * (static_cast<int>(std::bit_width(static_cast<unsigned>(size))) - 1));
  }
}

TEST(Agreement, StaysLogarithmicAfterTheTopOfTheTreeHasDied) {
  constexpr int size = 4096;
  constexpr int dead = 7;
  Simulation simulation = all_running(size, {Action::agree});
  for (int rank = 0; rank < dead; ++rank) simulation.kill(rank);
  simulation.run_in_lockstep();
  EXPECT_EQ(simulation.fault(), "");
  EXPECT_LE(simulation.messages(), 2U * size + 4 * dead);
  EXPECT_LE(simulation.depth(), 2 * 12);
}

TEST(Agreement, FreesEachDecisionDuringTheNext) {
  Script script(200, Action::agree);
  script.push_back(Action::close);
  Simulation simulation = all_running(13, script);
  simulation.run_at_random(2, 3, 4000);
  EXPECT_EQ(simulation.fault(), "");
  EXPECT_LE(simulation.most_stored(), 10U);
}

TEST(Agreement, SurvivesDeathsAtEveryStep) {
  using enum Action;
  explore_agreements(2, {iagree, agree, close, exit}, 2);
  explore_agreements(3, {agree}, 3);
  explore_agreements(3, {agree, close, exit}, 1);
  explore_agreements(4, {agree}, 1);
}

TEST(Agreement, SurvivesSeededDeaths) {
  for (const int size : {3, 5, 8, 16}) run_seeds(size, 300, size - 1);
  run_seeds(2000, 3, 10);
}

TEST(AgreementLong, SurvivesDeathsAtEveryStep) {
  using enum Action;
  explore_agreements(3, {agree, agree, close, exit}, 2);
  explore_agreements(3, {iagree, agree}, 2);
  explore_agreements(4, {agree}, 3);
  explore_agreements(5, {agree}, 1);
}

TEST(AgreementLong, SurvivesSeededDeaths) {
  for (const int size : {4, 7, 12, 31}) run_seeds(size, 5000, size - 1);
  run_seeds(4096, 40, 40);
}

}  // namespace
}  // namespace starling::recovery::test
