// These tests force the orders of events, and reach the sizes, that whole jobs reach only by chance or on a cluster.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "job/rank_report.hpp"
#include "simulated_job.hpp"

namespace starling::job {
namespace {

RankState blocked(std::uint64_t balance = 0) { return {.balance = balance, .activity = RankState::Activity::blocked}; }

void block_all(SimulatedJob& job, const RankState& state = blocked()) {
  for (int rank = 0; rank < std::ssize(job.ranks); ++rank) job.report(rank, state);
  job.settle();
}

#define EXPECT_SAYS(text, words) EXPECT_NE((text).find(words), std::string::npos) << (text)

TEST(Supervisors, AskNothingWhileAFrameIsInFlightAndThenAskTwice) {
  SimulatedJob job(4, 2);
  for (int rank = 0; rank < 8; ++rank) job.report(rank, blocked(rank == 0 ? 5 : 0));
  job.settle();
  EXPECT_EQ(job.hosts[3].queries, 0);
  job.report(7, blocked(-5));
  job.settle();
  EXPECT_EQ(job.hosts[3].queries, 2);
  EXPECT_SAYS(job.ending, "on its way.\n  ranks 0-7: in MPI_Recv\nTo keep");
}

TEST(Supervisors, JudgeOnlyByRepliesToTheLatestQuery) {
  SimulatedJob job(2, 1);
  job.ranks[1].answers = false;
  block_all(job);
  job.report(0, blocked());  // This begins query 2.
  job.settle();
  for (const std::uint32_t query : {1, 2}) {
    EXPECT_EQ(job.hosts[0].queries, 2);
    RankState reply = blocked();
    reply.query = query;
    job.supervisor_of(1).ranks().state_reported(1, reply, "in MPI_Recv");
    job.settle();
  }
  EXPECT_EQ(job.hosts[0].queries, 3);
  EXPECT_EQ(job.ending, "");
}

TEST(Supervisors, EndAJobExactlyWhenEveryRankIsIdleAndTheBalancesCancel) {
  std::mt19937 random(2);
  int ended = 0;
  for (int trial = 0; trial < 200; ++trial) {
    SimulatedJob job(1 + trial % 7, 1 + trial % 2, 1 + trial % 3);
    for (int step = 0; step < 100 && job.ending.empty(); ++step) {
      const int rank = static_cast<int>(random() % job.ranks.size());
      job.report(rank, random() % 8 == 0 ? RankState{} : blocked(random() % 3 - 1));
      if (random() % 2 == 0) continue;
      job.settle();
      std::uint64_t sum = 0;
      bool idle = true;
      for (const SimulatedJob::Rank& each : job.ranks) {
        sum += each.state.balance;
        idle &= each.state.activity == RankState::Activity::blocked;
      }
      ASSERT_EQ(!job.ending.empty(), idle && sum == 0) << "trial " << trial << ", step " << step;
    }
    ended += job.ending.empty() ? 0 : 1;
  }
  EXPECT_GT(ended, 50);
}

TEST(Supervisors, WarnOnceIfRanksMayBeWokenExternally) {
  SimulatedJob job(2, 1);
  RankState wakeable = blocked();
  wakeable.may_wake_externally = 1;
  block_all(job, wakeable);
  EXPECT_EQ(job.hosts[0].queries, 0);
  wakeable.long_idle = 1;
  block_all(job, wakeable);
  block_all(job, wakeable);
  ASSERT_EQ(job.printed.size(), 1U);
  EXPECT_SAYS(job.printed[0], "The job goes on");
  EXPECT_EQ(job.ending, "");
}

TEST(Supervisors, CountAFinishedRankOnlyOnceItHasExited) {
  SimulatedJob job(2, 1);
  job.report(0, blocked(-3));
  job.report(1, {.balance = 3, .activity = RankState::Activity::finished});
  job.settle();
  EXPECT_EQ(job.hosts[0].queries, 0);
  job.supervisor_of(1).ranks().exited(1);
  job.settle();
  EXPECT_SAYS(job.ending, "  rank 0: in MPI_Recv\n  rank 1: exited\n");
}

TEST(Supervisors, ProveNothingOnEitherSideOfALostLink) {
  SimulatedJob job(2, 1);
  job.report(1, blocked());
  job.settle();
  job.hosts[0].children.clear();
  job.hosts[0].supervisor.child_left(1);
  job.hosts[1].supervisor.parent_left();
  block_all(job);
  job.hosts[1].supervisor.ask_for_status();
  job.settle();
  EXPECT_EQ(job.ending, "");
  EXPECT_EQ(job.hosts[1].status, "  rank 0: no answer\n  rank 1: in MPI_Recv\n");
}

TEST(Supervisors, DoNotJudgeASurvivorUntilItHasHandledEveryNotice) {
  SimulatedJob job(1, 2);
  job.report(0, blocked());
  job.supervisor_of(0).set_notice_count(1);
  job.supervisor_of(1).ranks().ended(1, Fate::failed);
  job.settle();
  EXPECT_EQ(job.hosts[0].queries, 0);
  RankState informed = blocked();
  informed.notices = 1;
  job.report(0, informed);
  job.settle();
  EXPECT_SAYS(job.ending, "  rank 1: dead\nThe job has lost rank 1.");
}

TEST(Supervisors, WaitForARankThatDiedInAnEarlierRoundToJoinTheNext) {
  SimulatedJob job(1, 2);
  job.supervisor_of(1).ranks().ended(1, Fate::failed);
  job.supervisor_of(1).ranks().round_begun();
  job.report(0, blocked());
  job.settle();
  EXPECT_EQ(job.hosts[0].queries, 0);
}

TEST(Supervisors, ReleaseHeldSendsAndPrintEachFindingOnce) {
  SimulatedJob job(4, 1);
  for (const int rank : {3, 2, 3}) job.supervisor_of(rank).add_finding(rank, std::string_view("key\0why", 7));
  RankState holding = blocked();
  holding.holds_sends = 1;
  block_all(job, holding);
  for (SimulatedJob::Host& host : job.hosts) {
    EXPECT_EQ(host.releases, 1);
    host.supervisor.print_findings_summary(false);
  }
  ASSERT_EQ(job.printed.size(), 3U);
  EXPECT_EQ(job.printed[0], "check: rank 2: why");
  EXPECT_EQ(job.printed[2], "check: 2 findings");
  EXPECT_EQ(job.ending, "");
}

TEST(Supervisors, GiveAStatusInTimeWhoeverIsSilentAndThenGoOnWithTheProof) {
  SimulatedJob job(4, 2);
  job.ranks[0].answers = job.ranks[2].answers = false;
  block_all(job);
  job.hosts[3].stopped = true;
  job.hosts[2].supervisor.ask_for_status();
  job.settle();
  job.supervisor_of(0).ranks().inspected(0, "running");
  job.supervisor_of(1).ranks().inspected(1, "running");
  const base::Clock::time_point deadline = job.now + Supervisor::status_time_limit;
  for (; job.now < deadline; job.now += std::chrono::milliseconds(100)) job.settle();
  EXPECT_EQ(job.hosts[2].status,
            "  rank 0: running\n  ranks 1, 3-5: in MPI_Recv\n"
            "  rank 2: waiting in MPI, but has not yet said for what\n  ranks 6-7: no answer\n");

  EXPECT_EQ(job.ending, "");
  job.ranks[0].answers = job.ranks[2].answers = true;
  job.hosts[3].stopped = false;
  job.hosts[0].supervisor.ask_for_status();
  job.settle();
  EXPECT_NE(job.ending, "");
}

/// Every rank waits for the next, but one has got there by another route. Returns the most bytes that a host receives.
std::size_t traffic_of_ring(int hosts) {
  SimulatedJob job(hosts, 10, 16);
  const int size = hosts * 10;
  for (int rank = 0; rank < size; ++rank) {
    const std::vector<std::string> frames{"halo at a.c:3", rank == 777 ? "restart at a.c:9" : "step at a.c:6"};
    job.ranks[rank].report = "in MPI_Recv, for " + format_rank(Process{(rank + 1) % size}) + as_stack(frames);
  }
  block_all(job);
  const std::string stack = "\n      stack: halo at a.c:3\n             ";
  EXPECT_SAYS(job.ending,
              base::format("\n  ranks 0-776, 778-{0} (each as r): in MPI_Recv, for rank r+1{1}step at a.c:6\n"
                           "  rank 777: in MPI_Recv, for rank 778{1}restart at a.c:9\nTo keep",
                           size - 1, stack));
  return std::ranges::max_element(job.hosts, {}, &SimulatedJob::Host::bytes_received)->bytes_received;
}

/// What still grows is the list of ranges, since a subtree's hosts are not consecutive: by one for each level.
TEST(Supervisors, ShowTheOneRankThatDiffersAmongTenThousandWithLittleMoreTraffic) {
  EXPECT_LT(traffic_of_ring(1000), traffic_of_ring(100) * 3 / 2);
}

}  // namespace
}  // namespace starling::job
