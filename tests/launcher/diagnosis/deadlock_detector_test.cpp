// These tests force the orders of events that whole jobs reach only by chance.
#include "launcher/diagnosis/deadlock_detector.hpp"

#include <gtest/gtest.h>

namespace starling::launcher {
namespace {

using job::RankState;
using Action = DeadlockDetector::Conclusion::Action;

RankState blocked(std::uint64_t balance = 0) { return {.balance = balance, .activity = RankState::Activity::blocked}; }

class TwoRanks : public testing::Test {
 protected:
  int query_after(const RankState& first, const RankState& second) {
    detector.state_reported(0, first, "");
    detector.state_reported(1, second, "");
    return detector.take_query().value_or(0);
  }

  std::optional<Action> after_reply(int rank, int query, RankState rank_state) {
    rank_state.query = query;
    detector.state_reported(rank, rank_state, "in MPI_Recv");
    const std::optional<DeadlockDetector::Conclusion> conclusion = detector.take_conclusion();
    return conclusion ? std::optional(conclusion->action) : std::nullopt;
  }

  RankMap rank_map{.hosts = {"here"}, .runs = {{.host = 0, .ranks = 2}}};
  DeadlockDetector detector{2, rank_map};
};

TEST_F(TwoRanks, AreNotQueriedWhileAFrameIsInFlight) {
  EXPECT_EQ(query_after(blocked(5), blocked()), 0);
  EXPECT_NE(query_after(blocked(5), blocked(-5)), 0);
}

TEST_F(TwoRanks, AreJudgedOnlyByTheirRepliesToTheLatestQuery) {
  const int first = query_after(blocked(), blocked());
  EXPECT_EQ(after_reply(0, first, blocked(9)), std::nullopt);
  EXPECT_EQ(after_reply(1, first, blocked()), std::nullopt);
  const int second = query_after(blocked(9), blocked(-9));
  EXPECT_EQ(after_reply(0, second, blocked(9)), std::nullopt);
  EXPECT_EQ(after_reply(1, first, blocked(-9)), std::nullopt);
  EXPECT_EQ(detector.take_query(), std::nullopt);
  EXPECT_EQ(after_reply(1, second, blocked(-9)), std::nullopt);
  EXPECT_NE(detector.take_query(), std::nullopt);
}

TEST_F(TwoRanks, AreQueriedOnceMoreWhenTheirRepliesProveADeadlock) {
  detector.start_query();
  for (const std::optional<Action> action : {std::optional<Action>(), std::optional(Action::end_job)}) {
    const int query = detector.take_query().value_or(0);
    EXPECT_EQ(after_reply(0, query, blocked()), std::nullopt);
    EXPECT_EQ(after_reply(1, query, blocked()), action);
  }
}

TEST_F(TwoRanks, AreWarnedOnceIfTheyMayBeWokenExternally) {
  RankState wakeable = blocked();
  wakeable.may_wake_externally = 1;
  EXPECT_EQ(query_after(wakeable, wakeable), 0);
  wakeable.long_idle = 1;
  const int query = query_after(wakeable, wakeable);
  EXPECT_EQ(after_reply(0, query, wakeable), std::nullopt);
  EXPECT_EQ(after_reply(1, query, wakeable), Action::none);
  EXPECT_EQ(query_after(wakeable, wakeable), 0);
}

TEST_F(TwoRanks, OweRepliesOnlyWhileTheyAreInMpi) {
  EXPECT_TRUE(detector.all_replied());
  detector.initialized(0, 100);
  detector.initialized(1, 101);
  detector.start_query();
  after_reply(0, detector.take_query().value_or(0), {});
  EXPECT_FALSE(detector.all_replied());
  detector.state_reported(1, {.activity = RankState::Activity::finished}, "");
  EXPECT_TRUE(detector.all_replied());
  detector.initialized(1, 102);
  EXPECT_FALSE(detector.all_replied());
  detector.exited(1);
  EXPECT_TRUE(detector.all_replied());
}

TEST_F(TwoRanks, OneThatIsSlowToReplyIsStillKnownToWait) {
  detector.initialized(0, 100);
  detector.initialized(1, 101);
  detector.state_reported(0, blocked(), "");
  detector.start_query();
  EXPECT_NE(detector.status().find("100 on here, waiting in MPI, but"), std::string::npos) << detector.status();
  EXPECT_NE(detector.status().find("101 on here, running"), std::string::npos) << detector.status();
}

TEST_F(TwoRanks, OneThatHasFinishedCountsOnlyOnceItHasExited) {
  EXPECT_EQ(query_after(blocked(-3), {.balance = 3, .activity = RankState::Activity::finished}), 0);
  detector.exited(1);
  EXPECT_EQ(after_reply(0, detector.take_query().value_or(0), blocked(-3)), std::nullopt);
  EXPECT_EQ(after_reply(0, detector.take_query().value_or(0), blocked(-3)), Action::end_job);
}

TEST_F(TwoRanks, TheSurvivorIsNotJudgedUntilItHasHandledEveryNotice) {
  const int stale = query_after(blocked(), blocked());
  detector.set_notice_count(1);
  detector.ended(1, job::Fate::failed);
  EXPECT_EQ(after_reply(0, stale, blocked()), std::nullopt);
  EXPECT_EQ(detector.take_query(), std::nullopt);

  RankState informed = blocked();
  informed.notices = 1;
  detector.state_reported(0, informed, "");
  EXPECT_EQ(after_reply(0, detector.take_query().value_or(0), informed), std::nullopt);
  EXPECT_NE(detector.status().find("rank 1: dead"), std::string::npos) << detector.status();
  informed.query = detector.take_query().value_or(0);
  detector.state_reported(0, informed, "in MPI_Recv");
  const std::string report = detector.take_conclusion().value_or(DeadlockDetector::Conclusion{}).report;
  EXPECT_NE(report.find("Rank 1 died earlier"), std::string::npos) << report;
  EXPECT_NE(report.find("MPIX_Comm_revoke"), std::string::npos) << report;
}

TEST_F(TwoRanks, OneThatDiedInAnEarlierRoundMayYetJoinTheNext) {
  detector.set_notice_count(1);
  detector.ended(1, job::Fate::failed);
  detector.round_begun();
  RankState informed = blocked();
  informed.notices = 1;
  detector.state_reported(0, informed, "");
  EXPECT_EQ(detector.take_query(), std::nullopt);
}

}  // namespace
}  // namespace starling::launcher
