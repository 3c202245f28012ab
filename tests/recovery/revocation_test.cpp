#include <gtest/gtest.h>

#include <bit>
#include <iostream>

#include "simulation.hpp"

namespace starling::recovery::test {
namespace {

Simulation scripted(const std::vector<Script>& scripts) {
  return {static_cast<int>(scripts.size()), [&](int rank) { return scripts[rank]; }};
}

void explore_revocations(const std::vector<Script>& scripts, int deaths) {
  const auto [states, fault] = scripted(scripts).explore(deaths);
  EXPECT_EQ(fault, "") << scripts.size() << " ranks";
  std::cout << scripts.size() << " ranks, up to " << deaths << " deaths: " << states << " states\n" << std::flush;
}

/// Some ranks revoke, some free the communicator, some make it late, and with some seeds all go on to agree.
void run_revocation_seeds(int size, int seeds, int deaths) {
  using enum Action;
  for (int seed = 0; seed < seeds; ++seed) {
    const auto script_of = [&](int rank) {
      const std::uint64_t choice = Context{0, 0}.derive(seed).derive(rank).low;
      Script script = choice % 5 == 0 ? Script{create} : Script{};
      if (rank == seed % size || choice % 101 == 0) script.push_back(revoke);
      if (seed % 3 == 0) script.insert(script.end(), {agree, close});
      if (choice % 3 == 0) script.push_back(free);
      return script;
    };
    Simulation simulation(size, script_of, seed % 5 == 0 ? size / 2 : 0);
    simulation.run_at_random(seed, seed % (deaths + 1), size * 10);
    ASSERT_EQ(simulation.fault(), "") << size << " ranks, seed " << seed;
  }
}

TEST(Revocation, IsLogarithmicWithoutDeaths) {
  for (const int size : {1, 2, 3, 7, 8, 100, 1000, 2048}) {
    Simulation simulation(size, [&](int rank) { return rank == size / 3 ? Script{Action::revoke} : Script{}; });
    simulation.run_in_lockstep();
    const unsigned logarithm = std::bit_width(static_cast<unsigned>(size - 1));
    EXPECT_EQ(simulation.fault(), "");
    EXPECT_EQ(simulation.revoked_survivors(), size);
    EXPECT_LE(static_cast<unsigned>(simulation.depth()), (logarithm + 1) / 2);
    EXPECT_LE(simulation.most_messages_from_one_rank(), 4 * logarithm);
  }
}

TEST(Revocation, CrossesAnyNumberOfRanksThatAreDeadOrLackTheCommunicator) {
  constexpr int size = 200;
  constexpr int other = 107;  // It is no neighbour of rank 0.
  Simulation simulation(size, [](int rank) {
    return rank == 0 ? Script{Action::revoke, Action::free} : rank == other ? Script{} : Script{Action::free};
  });
  for (int rank = 2; rank < size; rank += 2) simulation.kill(rank);
  simulation.run_in_lockstep();
  EXPECT_EQ(simulation.fault(), "");
  EXPECT_EQ(simulation.revoked_survivors(), size / 2 + 1);
}

TEST(Revocation, SurvivesDeathsAtEveryStep) {
  using enum Action;
  explore_revocations({{revoke}, {create}}, 2);
  explore_revocations({{revoke, agree}, {agree}}, 2);
  explore_revocations({{revoke}, {}, {}}, 2);
  explore_revocations({{revoke}, {create}, {}}, 1);
  explore_revocations({{revoke}, {free}, {}}, 1);
}

TEST(Revocation, SurvivesSeededDeaths) {
  for (const int size : {3, 6, 17}) run_revocation_seeds(size, 400, size - 1);
  run_revocation_seeds(1000, 3, 10);
}

TEST(RevocationLong, SurvivesDeathsAtEveryStep) {
  using enum Action;
  explore_revocations({{revoke, free}, {create}, {free}}, 1);
  explore_revocations({{revoke}, {create}, {}}, 2);
}

TEST(RevocationLong, SurvivesSeededDeaths) {
  for (const int size : {4, 9, 40}) run_revocation_seeds(size, 4000, size - 1);
  run_revocation_seeds(4096, 20, 20);
}

}  // namespace
}  // namespace starling::recovery::test
