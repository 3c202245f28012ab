// What the ranks find, and what becomes of their output, under the options of the other MPIs' launchers.
#include <gtest/gtest.h>

#include <regex>

#include "job/cpus.hpp"
#include "shell.hpp"

namespace starling::test {
namespace {

const std::string to_both_streams = " sh -c 'echo out $STARLING_RANK; echo err $STARLING_RANK >&2'";

TEST(RankFiles, TakeTheOutputInPlaceOfMpiexec) {
  Shell shell("echo old >o.1; mpiexec -n 2 -l -outfile-pattern o.%r" + to_both_streams + " 2>&1");
  EXPECT_EQ(sorted_lines(shell.wait().output), (Lines{"[0] err 0", "[1] err 1"}));
  EXPECT_EQ(shell.read("o.0") + shell.read("o.1"), "[0] out 0\n[1] out 1\n");
}

TEST(RankFiles, AreCopiesInOpenMpisLayout) {
  Shell shell("mpiexec -n 10 --output-filename a/logs" + to_both_streams);
  const Result result = shell.wait();
  EXPECT_EQ(occurrences(result.output, "out") + occurrences(result.errors, "err"), 20);
  EXPECT_EQ(shell.read("a/logs/1/rank.03/stdout") + shell.read("a/logs/1/rank.09/stderr"), "out 3\nerr 9\n");
}

TEST(RankFiles, KeepLinesWholeWhenTheyAreShared) {
  const Result result = run(R"(mpiexec -n 3 -outfile-pattern all -errfile-pattern all sh -c '
      yes out-$STARLING_RANK-out | head -n 200000 & yes err-$STARLING_RANK-err | head -n 100000 >&2; wait'
      sort all | uniq -c | tr -d ' ')");
  EXPECT_EQ(sorted_lines(result.output), (Lines{"100000err-0-err", "100000err-1-err", "100000err-2-err",
                                                "200000out-0-out", "200000out-1-out", "200000out-2-out"}));
}

TEST(RankFiles, FailTheJobIfTheyCannotBeWritten) {
  const Result missing = run("mpiexec -outfile-pattern /dev/null/out echo ran >&2");
  EXPECT_EQ(missing.exit_code, 1);
  EXPECT_EQ(missing.errors, "starling: cannot create the output file /dev/null/out: Not a directory\n");
  const Result full = run("mpiexec -outfile-pattern /dev/full echo ran");
  EXPECT_EQ(full.exit_code, 1);
  EXPECT_EQ(full.errors, "starling: cannot write /dev/full, so some of its output is lost: No space left on device\n");
}

TEST(RankFiles, DoNotFailTogether) {
  Shell shell(R"(mpiexec -n 3 -outfile-pattern %r/out sh -c 'rm -rf 0 1/out; echo a; sleep 0.1; echo b')");
  EXPECT_EQ(shell.wait().errors,
            "starling: cannot write 0/out, so some of its output is lost: No such file or directory\n");
  EXPECT_TRUE(shell.read("1/out").ends_with("b\n"));
  EXPECT_EQ(shell.read("2/out"), "a\nb\n");
}

TEST(RankFiles, MayBeFifos) {
  EXPECT_EQ(run("mkfifo f; cat f & mpiexec -outfile-pattern f sh -c 'echo a; sleep 0.1; echo b'; wait").output,
            "a\nb\n");
}

TEST(ForeignLines, RunWithoutTheCpusThatAVariableNames) {
  for (const std::string variable : {"I_MPI_PIN_PROCESSOR_LIST=8191", "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST=0-8191"}) {
    const Result result = run(variable + " mpiexec echo ran");
    EXPECT_EQ(result.output, "ran\n");
    EXPECT_EQ(occurrences(result.errors, "_LIST is ignored: "), 1) << result.errors;
  }
}

TEST(ForeignLines, PrefixAndMergeTheOutput) {
  const Result result =
      run("mpiexec --timestamp-output --merge-stderr-to-stdout -prepend-pattern %r%%%q:" + to_both_streams);
  const std::regex line(R"((\[20\d\d-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}\] 0%%q:(out|err) 0\n){2})");
  EXPECT_TRUE(std::regex_match(result.output, line)) << result.output;
  EXPECT_EQ(result.errors, "");
}

TEST(ForeignLines, ChooseWhoReadsTheInput) {
  EXPECT_EQ(run("echo text | mpiexec -n 3 -l --stdin 2 cat").output, "[2] text\n");
  EXPECT_EQ(run("echo text | { mpiexec -n 2 --stdin none sed s/^/rank/; cat; }").output, "text\n");
  EXPECT_EQ(run("mpiexec -n 2 --stdin 2 cat").exit_code, 2);
}

TEST(ForeignLines, WithholdVariables) {
  const std::string script =
      "export A=a B=b C=c HYDRA_IFACE=lo; show='echo $A$B$C $HYDRA_IFACE ${HOME:+home}'; HOME=/ mpiexec ";
  EXPECT_EQ(run(script + "-genvlist A -genv C 3 sh -c \"$show\"").output, "a3 lo home\n");
  EXPECT_EQ(run(script + "-genvexcl A,HYDRA_* sh -c \"$show\"").output, "bc home\n");
  EXPECT_EQ(sorted_lines(run(script + "-genvnone sh -c \"$show\" : -envall sh -c \"$show\"").output),
            (Lines{"abc lo home", "lo home"}));
}

TEST(ForeignLines, BindAsTheyReport) {
  const std::string cpu = std::to_string(job::allowed_cpus().back());
  const Result result =
      run("mpiexec --report-bindings -bind-to user:" + cpu + " grep -h Cpus_allowed_list /proc/self/status");
  EXPECT_EQ(result.output, "Cpus_allowed_list:\t" + cpu + "\n");
  EXPECT_TRUE(result.errors.ends_with(") is bound to CPU " + cpu + "\n")) << result.errors;
}

TEST(ForeignLines, DisplayTheMapAndTheExitCodes) {
  EXPECT_EQ(run("mpiexec --do-not-launch -host a:2,b:2 --map-by node absent").output,
            "starling: host a has ranks 0, 2\nstarling: host b has ranks 1, 3\n");
  EXPECT_TRUE(run("mpiexec -print-all-exitcodes -n 3 sh -c 'exit $((STARLING_RANK / 2 * 7))'")
                  .errors.ends_with("starling: exit code 0: ranks 0-1\nstarling: exit code 7: rank 2\n"));
}

/// With fork, every host is this one, but has a daemon.
TEST(ForeignLines, ReachDaemonsToo) {
  Shell shell(R"(printf 'rank 1=a slot=0\nrank 0=b slot=0\n' >ranks
      echo text | mpiexec -launcher fork -rf ranks --stdin 1 -outfile-pattern %h.%r cat)");
  EXPECT_EQ(shell.wait().exit_code, 0);
  EXPECT_EQ(shell.read("a.1"), "text\n");
}

}  // namespace
}  // namespace starling::test
