// Jobs on one host that go on when ranks die: the notices that ranks get, mpiexec's reports, and its exit code.
#include <gtest/gtest.h>

#include "shell.hpp"

namespace starling::test {
namespace {

const std::string tolerant = "mpiexec --with-ft ulfm ";

/// `report` is a part of the only line on standard error, or is empty if there must be none.
void expect_survival(const std::string& script, const Lines& output, const std::string& report, int exit_code = 0) {
  const Result result = run(script);
  EXPECT_EQ(result.exit_code, exit_code) << script;
  EXPECT_EQ(sorted_lines(result.output), output) << script;
  EXPECT_EQ(occurrences(result.errors, "\n"), report.empty() ? 0 : 1) << script << '\n' << result.errors;
  EXPECT_NE(result.errors.find(report), std::string::npos) << script << '\n' << result.errors;
}

TEST(Tolerance, IsChosenByAnOptionOrAVariable) {
  for (const std::string command : {"mpiexec --with-ft ulfm", "mpiexec --with-ft=mpi", "mpiexec -disable-auto-cleanup",
                                    "STARLING_FT=ulfm mpiexec", "mpiexec -genv STARLING_FT ulfm"}) {
    expect_survival(command + " fake_rank tolerant", {"tolerant"}, "");
  }
  expect_survival("mpiexec fake_rank tolerant", {"not tolerant"}, "");
  expect_survival("STARLING_FT=ulfm mpiexec --with-ft no fake_rank tolerant", {"not tolerant"}, "");
  expect_survival("mpiexec --with-ft yes true", {}, "must be one of: no, ulfm, mpi, mpich", 2);
  expect_survival("STARLING_HOST_TIMEOUT=0 " + tolerant + "true", {}, "must be a positive whole number", 2);
  expect_survival("mpiexec -n 2 env STARLING_FT=ulfm fake_rank barrier", {}, "a rank's death will end this job");
}

TEST(Tolerance, TellsTheSurvivorsOfEveryKindOfDeath) {
  const Lines told{"1 failed", "1 failed"};
  const std::string job = tolerant + "-n 3 fake_rank ";
  expect_survival(job + "init barrier 1:raise=9 await=1 finalize", told, "was killed by signal 9");
  expect_survival(job + "init barrier 1:exit=0 await=1 finalize", told, "rank 1 exited without calling MPI_Finalize");
  expect_survival(job + "1:exit=7 init await=1 finalize", told, "rank 1 exited with code 7");
  expect_survival(job + "1:exit=0 init await=1 finalize", told, "rank 1 exited without calling MPI_Init");
  expect_survival(job + "init 1:fork-daemon 1:raise=9 await=1 finalize", told, "was killed by signal 9");
  expect_survival(job + "session 1:finalize 1:raise=9 await=1 finalize", told, "was killed by signal 9");
}

TEST(Tolerance, DoesNotWaitForAWrapper) {
  expect_survival(tolerant +
                      "-n 2 sh -c 'fake_rank init 1:exit=42 await=1 finalize && touch done || "
                      "{ until [ -e done ]; do sleep 0.01; done; exit 42; }'",
                  {"1 failed"}, "rank 1 ended without calling MPI_Finalize");
}

TEST(Tolerance, KillsAProcessThatDisconnectsBeforeDeclaringItDead) {
  expect_survival(tolerant + "-n 2 fake_rank init 1:disconnect 1:hang await=1 finalize", {"1 failed"}, "signal 9");
}

TEST(Tolerance, TellsAnOrderlyExitFromADeath) {
  expect_survival(tolerant + "-n 2 fake_rank init 0:await=1 finalize", {"1 finalized"}, "");
  expect_survival(tolerant + "-n 2 fake_rank session 0:await=1 finalize", {"1 finalized"}, "");
  expect_survival(tolerant + "-n 2 true", {}, "");
}

TEST(Tolerance, KeepsTheRoundsApart) {
  expect_survival(tolerant + "-n 2 sh -c 'fake_rank init 1:exit=1 await=1 finalize; fake_rank init 0:await=1 finalize'",
                  {"1 failed", "1 finalized"}, "rank 1 ended");
  expect_survival(tolerant + "-n 2 sh -c 'fake_rank init 1:exit=1 await=1 finalize && fake_rank init await=1 finalize'",
                  {"1 failed", "1 failed"}, "rank 1 ended");
}

TEST(Tolerance, FailsTheLookUpOfARankThatDiedUnpublished) {
  expect_survival(tolerant + "-n 2 fake_rank init 1:raise=9 miss=1 miss=1 finalize", {}, "signal 9");
  expect_survival(tolerant + "-n 2 fake_rank 1:exit=1 init miss=1 finalize", {}, "rank 1 exited with code 1");
}

TEST(Tolerance, ExitsWithZeroOnlyIfTheSurvivorsDo) {
  EXPECT_EQ(run(tolerant + "-n 2 fake_rank init 1:raise=9 await=1 finalize exit=5").exit_code, 5);
  EXPECT_EQ(run(tolerant + "-n 2 fake_rank init 1:raise=9 await=1 exit=0").exit_code, 137);
  EXPECT_EQ(run(tolerant + "-n 2 false").exit_code, 1);
  expect_survival(tolerant + "-n 2 fake_rank init barrier 1:abort=6 await=1", {}, "rank 1: it gives up", 6);
  expect_survival("mpiexec -disable-auto-cleanup -n 2 fake_rank init 1:exit=3 await=1 finalize", {"1 failed"}, "", 3);
  expect_survival("mpiexec -disable-auto-cleanup -n 2 fake_rank init finalize 1:exit=4", {}, "", 4);
}

TEST(Tolerance, EndsAJobWhoseLivingRanksCannotReachEachOther) {
  expect_survival("STARLING_HOST_TIMEOUT=1 " + tolerant + "-n 2 fake_rank init barrier 0:unreachable=1 hang", {},
                  "rank 0 cannot reach rank 1, although both are alive, so the job cannot go on: the cable is cut", 1);
}

}  // namespace
}  // namespace starling::test
