#include "recording/wait_states.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace starling::recording {
namespace {

using Activity = Sample::Activity;

constexpr std::array<std::string_view, 4> procedures{"MPI_Recv", "MPI_Send", "MPI_Allreduce", "MPI_File_write"};
constexpr SiteNumber at_receive{0};
constexpr SiteNumber at_send{1};
constexpr SiteNumber at_allreduce{2};
constexpr SiteNumber at_write{3};

constexpr Sample computing{Activity::outside, at_send, at_receive};
constexpr Sample working_in(SiteNumber site) { return {Activity::working, site}; }
constexpr Sample receiving_from(int rank) { return {Activity::awaiting_message, at_receive, SiteNumber::none, rank}; }
constexpr Sample reducing_with(int rank) { return {Activity::awaiting_rank, at_allreduce, SiteNumber::none, rank}; }

/// Each rank is in its state for one second, which is one instant.
std::map<int, WaitStates> analyse(const std::vector<Sample>& states, bool calls_return = true) {
  Recordings recordings;
  for (int rank = 0; const Sample& state : states) {
    Recording& recording = recordings[rank++];
    for (const std::string_view name : procedures) {
      recording.sites.push_back({.procedure = decltype(Site::procedure)(name), .sampled_time = 1'000'000'000});
    }
    recording.header.samples = SampleLog(0);
    recording.header.samples.fill(SampleLog::first_interval, state);
    if (!calls_return) recording.header.current = state;
  }
  return find_wait_states(recordings);
}

/// For each rank, its own waiting and the delay that it causes.
using Figures = std::vector<std::pair<double, double>>;

Figures figures_of(const std::map<int, WaitStates>& states) {
  Figures figures;
  for (const auto& [rank, state] : states) {
    figures.emplace_back(std::accumulate(state.waiting.begin(), state.waiting.end(), 0.0), 0);
    for (const auto& [where, seconds] : state.delays) figures.back().second += seconds;
  }
  return figures;
}

TEST(WaitStates, ALateRankIsChargedWithAllThatWaitBehindIt) {
  const auto states = analyse({reducing_with(1), reducing_with(2), receiving_from(3), computing});
  EXPECT_EQ(figures_of(states), (Figures{{1, 0}, {1, 0}, {1, 0}, {0, 3}}));
  EXPECT_EQ(states.at(3).delays.begin()->first, (Whereabouts{false, at_receive, at_send}));
  EXPECT_EQ(states.at(0).waiting, (std::vector<double>{0, 0, 1, 0}));
}

TEST(WaitStates, APartnerAtWorkOnTheSameOperationIsNotLate) {
  EXPECT_EQ(figures_of(analyse({receiving_from(1), working_in(at_send)})), Figures(2));
  EXPECT_EQ(figures_of(analyse({reducing_with(1), reducing_with(2), working_in(at_allreduce)})), Figures(3));
}

TEST(WaitStates, APartnerInAnotherCallIsLate) {
  const auto states = analyse({reducing_with(1), working_in(at_write), receiving_from(1)});
  EXPECT_EQ(figures_of(states), (Figures{{1, 0}, {0, 2}, {1, 0}}));
  EXPECT_EQ(states.at(1).delays.begin()->first, (Whereabouts{true, SiteNumber::none, at_write}));
  EXPECT_EQ(figures_of(analyse({reducing_with(1), receiving_from(2), working_in(at_send)})),
            (Figures{{1, 0}, {0, 1}, {0, 0}}));
}

TEST(WaitStates, ACircleIsAMessageOnItsWayUnlessItNeverEnds) {
  EXPECT_EQ(figures_of(analyse({receiving_from(1), receiving_from(2), receiving_from(0)})), Figures(3));
  EXPECT_EQ(figures_of(analyse({receiving_from(1), receiving_from(0)}, false)), (Figures{{1, 1}, {1, 1}}));
}

TEST(WaitStates, APartnerNeedNotBeKnown) {
  EXPECT_EQ(figures_of(analyse({receiving_from(Sample::unknown_partner), receiving_from(0)})),
            (Figures{{1, 1}, {1, 0}}));
  EXPECT_EQ(analyse({receiving_from(7)}).at(7).delays, (std::map<Whereabouts, double>{{{}, 1}}));
}

TEST(WaitStates, RandomTreesAgainstFollowingEachChain) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    std::vector<int> order(40);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    std::vector<Sample> states(order.size(), computing);
    for (std::size_t index = 1; index < order.size(); ++index) {
      const int partner = order[random() % index];
      if (random() % 5 != 0) states[order[index]] = random() % 2 ? receiving_from(partner) : reducing_with(partner);
    }
    Figures expected(states.size());
    for (int rank = 0; rank < std::ssize(states); ++rank) {
      int late = rank;
      while (states[late].awaiting()) late = states[late].partner;
      if (late == rank) continue;
      ++expected[rank].first;
      ++expected[late].second;
    }
    EXPECT_EQ(figures_of(analyse(states)), expected) << "seed " << seed;
  }
}

}  // namespace
}  // namespace starling::recording
