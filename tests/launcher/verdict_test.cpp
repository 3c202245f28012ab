// The orders of events that whole jobs reach only by chance.
#include "launcher/verdict.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>

namespace starling::launcher {
namespace {

Verdict on_one_host(int size) { return {size, {.hosts = {"here"}, .runs = {{.host = 0, .ranks = size}}}}; }

std::string report_of(Verdict& verdict) { return verdict.take_report().value_or(""); }

TEST(Verdict, BlamesTheRankThatLeftFirstThoughItsStatusComesLast) {
  Verdict verdict = on_one_host(2);
  verdict.initialized(0, 1);
  verdict.initialized(1, 1);
  verdict.left(1);
  EXPECT_TRUE(verdict.over());
  verdict.aborted(0, 5, "its peer has gone");
  verdict.exited(0, W_EXITCODE(5, 0));
  EXPECT_EQ(report_of(verdict), "");
  verdict.exited(1, W_EXITCODE(0, SIGKILL));
  EXPECT_EQ(report_of(verdict), "rank 1 on here was killed by signal 9 (SIGKILL: Killed)");
  EXPECT_EQ(verdict.outcome().exit_code, 137);
}

TEST(Verdict, BlamesNobodyForDyingOfTheLaunchersOwnSignal) {
  Verdict verdict = on_one_host(1);
  verdict.initialized(0, 1);
  verdict.left(0);
  verdict.interrupted(SIGINT);
  verdict.exited(0, W_EXITCODE(0, SIGINT));
  verdict.settle();
  EXPECT_EQ(report_of(verdict), "");
  EXPECT_EQ(verdict.outcome().signal, SIGINT);
}

TEST(Verdict, MissesAnAbsentRankWhicheverComesFirst) {
  for (const bool exits_first : {false, true}) {
    Verdict verdict = on_one_host(3);
    if (exits_first) verdict.exited(2, 0);
    EXPECT_FALSE(verdict.over());
    verdict.initialized(1, 1);
    if (!exits_first) verdict.exited(2, 0);
    EXPECT_TRUE(verdict.over());
    EXPECT_EQ(report_of(verdict), "rank 2 exited without calling MPI_Init, but rank 1 called it and needs every rank");
  }
}

TEST(Verdict, EndsTheJobForAnAbsenceThatFollowsAnEarlierFailure) {
  Verdict verdict = on_one_host(2);
  for (const int rank : {0, 1}) {
    verdict.initialized(rank, 1);
    verdict.finalized(rank);
    verdict.left(rank);
  }
  verdict.exited(1, W_EXITCODE(3, 0));
  EXPECT_EQ(report_of(verdict), "rank 1 exited with code 3");
  EXPECT_FALSE(verdict.over());
  verdict.initialized(0, 2);
  EXPECT_TRUE(verdict.over());
  EXPECT_EQ(report_of(verdict), "");
  EXPECT_EQ(verdict.outcome().exit_code, 3);
}

}  // namespace
}  // namespace starling::launcher
