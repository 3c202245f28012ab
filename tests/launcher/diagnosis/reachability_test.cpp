#include "launcher/diagnosis/reachability.hpp"

#include <gtest/gtest.h>

namespace starling::launcher {
namespace {

using namespace std::chrono_literals;

class SilentPeer : public testing::Test {
 protected:
  SilentPeer() {
    reachability.state_reported(
        0, {.query = job::RankState::silent_peer_notice, .silent_peer = 2, .silence_timeout = 60}, now);
  }

  void reply(int rank, int silent_peer = -1) {
    reachability.state_reported(rank, {.query = 1, .silent_peer = silent_peer}, now);
  }

  Reachability::Step step_at_deadline() {
    EXPECT_TRUE(reachability.deadline());
    now = reachability.deadline().value_or(now);
    EXPECT_FALSE(reachability.advance(now - 1ms).query);
    return reachability.advance(now);
  }

  RankMap rank_map{.hosts = {"n1", "n2"}, .runs = {{.host = 0, .ranks = 2}, {.host = 1, .ranks = 1}}};
  Reachability reachability{rank_map};
  base::Clock::time_point now{};
};

TEST_F(SilentPeer, EndsTheJobOnceBothRanksHaveRepliedInEveryRound) {
  for (int round = 0; round < Reachability::rounds_to_give_up; ++round) {
    ASSERT_TRUE(step_at_deadline().query);
    reply(0, 2);
    reply(2);
  }
  const std::string failure = step_at_deadline().failure.value_or("");
  EXPECT_TRUE(failure.starts_with("rank 0 on n1 cannot reach rank 2 on n2")) << failure;
  EXPECT_EQ(now.time_since_epoch(), 52s);
}

TEST_F(SilentPeer, NothingHappensWhileEitherRankIsOutsideMpi) {
  ASSERT_TRUE(step_at_deadline().query);
  reply(0, 2);
  reply(1);
  reachability.state_reported(2, {.activity = job::RankState::Activity::blocked}, now);
  EXPECT_FALSE(reachability.deadline());
  reply(2);
  ASSERT_TRUE(step_at_deadline().query);
  reply(2);
  EXPECT_FALSE(reachability.deadline());
}

TEST_F(SilentPeer, AnAnswerEndsTheEnquiry) {
  ASSERT_TRUE(step_at_deadline().query);
  reply(2);
  reply(0);
  EXPECT_FALSE(reachability.deadline());
}

}  // namespace
}  // namespace starling::launcher
