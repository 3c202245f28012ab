// How a job ends: by a failure, a signal or a timeout, and with nothing left behind.
#include <gtest/gtest.h>

#include <csignal>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "shell.hpp"

namespace starling::test {
namespace {

/// Two ranks that ignore SIGTERM. Each has a child, and a grandchild that has lost its parent and left the session.
const std::string stubborn_ranks = R"(-n 2 sh -c 'trap "" TERM
  sleep 100 & echo $! >>processes; (setsid sh -c "echo \$\$ >>processes; exec sleep 100" &); echo $$ >>processes; wait')";
constexpr std::size_t stubborn_processes = 6;

/// How long mpiexec leaves the remaining processes alone before it sends SIGTERM. A busy machine can only lengthen it.
constexpr std::chrono::milliseconds grace_period{500};

void expect_failure(const std::string& script, int exit_code, const std::string& report) {
  const Result result = run(script);
  EXPECT_EQ(result.exit_code, exit_code) << script;
  EXPECT_EQ(result.errors, "starling: " + report + "\n") << script;
}

TEST(Failure, OfOneRankEndsTheJob) {
  expect_failure("mpiexec -n 3 fake_rank 1:exit=3 hang", 3, "rank 1 exited with code 3");
  expect_failure("mpiexec -n 3 fake_rank init barrier 2:raise=9 hang", 137,
                 "rank 2 on " + run("printf %s $(hostname)").output + " was killed by signal 9 (SIGKILL: Killed)");
}

TEST(Failure, ToFinalizeIsNamed) {
  const std::string report = "rank 1 exited without calling MPI_Finalize";
  expect_failure("mpiexec -n 2 fake_rank init barrier 1:exit=0 hang", 1, report);
  expect_failure("mpiexec -n 2 sh -c 'fake_rank init barrier 1:exit=0 hang; sleep 100'", 1, report);
  expect_failure("mpiexec -n 2 sh -c 'fake_rank init barrier 0:finalize; fake_rank init finalize'", 1, report);
  expect_failure("mpiexec -n 2 fake_rank init barrier fork 0:finalize", 1, report);
}

TEST(Failure, ToFinalizeKeepsTheExitCode) {
  expect_failure("mpiexec fake_rank init exit=6", 6, "rank 0 exited with code 6 without calling MPI_Finalize");
}

TEST(Failure, ToInitializeIsNamed) {
  expect_failure("mpiexec -n 2 fake_rank 1:exit=0 init barrier", 1,
                 "rank 1 exited without calling MPI_Init, but rank 0 called it and needs every rank");
}

/// Rank 0 waits for the report of the failure, and then runs for longer than the grace period.
TEST(Failure, AfterFinalizeLetsTheOthersFinish) {
  const Result result = run(R"(mpiexec -n 2 fake_rank init barrier finalize 1:exit=3 \
    'system=until [ -s .errors ]; do sleep 0.01; done; sleep 1' say=finished)");
  EXPECT_EQ(result.output, "finished\n");
  EXPECT_EQ(result.errors, "starling: rank 1 exited with code 3\n");
  EXPECT_EQ(result.exit_code, 3);
}

TEST(Failure, LeavesTheOthersAGracePeriod) {
  const auto start = base::Clock::now();
  EXPECT_EQ(run("mpiexec sh -c 'exit 2' : sleep 100").exit_code, 2);
  EXPECT_GE(base::Clock::now() - start, grace_period);
}

TEST(Failure, DoesNotCutOffTheOthersOutput) {
  const Result result = run(R"(mkfifo ready
    mpiexec --kill-after 100 sh -c 'read -r nothing <ready; exit 2' : \
      sh -c 'trap "" TERM; echo >ready; until [ -s .errors ]; do sleep 0.01; done; echo usage')");
  EXPECT_EQ(result.output, "usage\n");
  EXPECT_EQ(result.exit_code, 2);
}

TEST(Abort, IsReportedOnceAndAfterTheRanksOutput) {
  const Result result = run("mpiexec -n 4 fake_rank init barrier abort=42");
  EXPECT_EQ(result.exit_code, 42);
  EXPECT_EQ(sorted_lines(result.errors).size(), 1) << result.errors;
  EXPECT_EQ(run("mpiexec -n 2 fake_rank 0:hang say=buffered abort=1 2>&1").output,
            "buffered\nstarling: rank 1: it gives up\n");
}

TEST(Abort, NeverTurnsAFailureIntoASuccess) {
  for (const std::string launcher : {"", "mpiexec "}) {
    expect_failure(launcher + "fake_rank abort=256", 1, "rank 0: it gives up");
    expect_failure(launcher + "fake_rank init abort=-1", 255, "rank 0: it gives up");
    expect_failure(launcher + "fake_rank init abort=0", 0, "rank 0: it gives up");
  }
  expect_failure("STARLING_LAUNCHER=$(mpiexec printenv STARLING_LAUNCHER) fake_rank abort=5", 5, "rank 0: it gives up");
}

TEST(Ending, ByTimeoutLeavesNothing) {
  // The timeout grows until it is long enough for this machine to start all the processes.
  for (const int seconds : {1, 4, 16, 64}) {
    Shell shell(base::format("mpiexec --timeout {} --kill-after 0.1 {}", seconds, stubborn_ranks));
    const Result result = shell.wait();
    EXPECT_EQ(result.exit_code, 124);
    EXPECT_TRUE(result.errors.starts_with(base::format("starling: the job ran past its --timeout of {} s\n", seconds)));
    EXPECT_NE(result.errors.find(": running, before MPI_Init\n"), std::string::npos) << result.errors;
    if (sorted_lines(shell.read("processes")).size() < stubborn_processes) continue;
    ASSERT_TRUE(shell.lists_processes("processes", stubborn_processes));
    EXPECT_TRUE(shell.processes_vanish());
    return;
  }
  FAIL() << "the processes never all started";
}

TEST(Ending, BySignalLeavesNothing) {
  for (const int signal : {SIGKILL, SIGTERM, SIGINT, SIGHUP}) {
    for (const auto send : {&Shell::send_signal, &Shell::send_signal_to_group}) {
      Shell shell("exec mpiexec --kill-after 0.1 " + stubborn_ranks);
      ASSERT_TRUE(shell.lists_processes("processes", stubborn_processes));
      (shell.*send)(signal);
      const Result result = shell.wait();
      EXPECT_EQ(result.signal, signal);
      EXPECT_EQ(result.errors, "");
      EXPECT_TRUE(shell.processes_vanish()) << "signal " << signal;
    }
  }
}

TEST(Ending, OfTheRanksEndsWhatTheyLeftRunning) {
  const auto start = base::Clock::now();
  Shell shell(R"(mpiexec --kill-after 100 -n 2 sh -c 'sleep 100 & echo $! >>processes; trap "" TERM
    (while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo late) &')");
  const Result result = shell.wait();
  EXPECT_GE(base::Clock::now() - start, grace_period);
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.output, "late\nlate\n");
  ASSERT_TRUE(shell.lists_processes("processes", 2));
  EXPECT_TRUE(shell.processes_vanish());
}

TEST(Ending, SparesAChildThatMpiexecHadBeforeTheJob) {
  Shell shell("exec mpiexec --timeout 0.1 sleep 100 2> >(cat >/dev/null; echo spared)");
  EXPECT_EQ(shell.wait().exit_code, 124);
  EXPECT_TRUE(shell.prints("spared\n"));
}

TEST(Ending, OfTheSubreaperTakesTheRanksWithIt) {
  Shell shell("mpiexec sh -c 'echo $$ >processes; kill -KILL $PPID; exec sleep 100'");
  const Result result = shell.wait();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(result.errors, "starling: the ranks' parent process, starling-keeper, was killed\n");
  ASSERT_TRUE(shell.lists_processes("processes", 1));
  EXPECT_TRUE(shell.processes_vanish());
}

TEST(Signals, AreForwardedToEveryRank) {
  const std::string catches = " catch=" + std::to_string(SIGUSR1) + " catch=" + std::to_string(SIGTERM);
  Shell shell("exec mpiexec --kill-after 100 -n 2 fake_rank" + catches + " say=ready flush hang");
  ASSERT_TRUE(shell.prints("ready\n", 2));
  shell.send_signal(SIGUSR1);
  EXPECT_TRUE(shell.prints("signalled\n", 2));
  shell.send_signal(SIGTERM);
  EXPECT_TRUE(shell.prints("signalled\n", 4));
}

TEST(Signals, ThatWereIgnoredStayIgnored) {
  Shell shell("trap '' HUP; exec mpiexec -n 2 fake_rank say=ready flush hang");
  ASSERT_TRUE(shell.prints("ready\n", 2));
  shell.send_signal(SIGHUP);
  shell.send_signal(SIGTERM);
  EXPECT_EQ(shell.wait().signal, SIGTERM);
}

}  // namespace
}  // namespace starling::test
