// What a rank finds when mpiexec starts it, and how it joins its job.
#include <gtest/gtest.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/system_file.hpp"
#include "job/control_socket.hpp"
#include "job/cpus.hpp"
#include "shell.hpp"

namespace starling::test {
namespace {

TEST(Starting, NumbersRanksThroughTheApplications) {
  const Result result =
      run("mpirun -n 2 fake_rank init barrier describe finalize : fake_rank init barrier describe finalize");
  EXPECT_EQ(sorted_lines(result.output),
            (Lines{"rank 0 of 3 in application 0", "rank 1 of 3 in application 0", "rank 2 of 3 in application 1"}));
  EXPECT_EQ(result.errors, "");
  EXPECT_EQ(result.exit_code, 0);
}

TEST(Starting, WhatADaemonPrintsToSrunIsNotEnoughToCallIt) {
  const job::KeyPair key_pair;
  Shell shell("SLURMD_NODENAME=n1 SLURM_LAUNCH_NODE_IPADDR=127.0.0.1 mpiexec --starling-daemon listen 0 " +
              key_pair.public_text() + " | { read -r blank; read -r line; echo \"${line#* n1 }\" >line; echo read; }");
  ASSERT_TRUE(shell.prints("read"));
  const std::string line = shell.read("line");
  std::string_view rest = line;
  job::Invitation invitation = job::Invitation::parse(base::take_field(rest, '\n')).value_or(job::Invitation{});
  ASSERT_EQ(invitation.host, "127.0.0.1");
  const auto deadline = base::Clock::now() + std::chrono::minutes(2);
  EXPECT_THROW(job::Dialer(invitation).complete(deadline), base::Error);
  invitation.secret = key_pair.secret_with(invitation.secret, job::ControlEnd::caller);
  EXPECT_TRUE(job::Dialer(invitation).complete(deadline).socket);
}

TEST(Starting, PassesArgumentsAndVariablesExactly) {
  const Result result = run(R"(export KEPT=k G=old; show='echo "$STARLING_RANK/$STARLING_SIZE $KEPT $G $X $E $#$1"'
    mpiexec -genv G 'a  b' -x X='*' -env E=e sh -c "$show" - '$x "' '' : -env G own sh -c "$show")");
  EXPECT_EQ(sorted_lines(result.output), (Lines{"0/2 k a  b * e 2$x \"", "1/2 k own *  0"}));
}

TEST(Starting, AddsNothingElseToWhatARankInherits) {
  const Result result = run(R"sh(ulimit -Sn 200; trap '' USR2
    show='env | grep -vE "^(_=|STARLING_|PMI_|OMPI_COMM_WORLD_|MPI_LOCAL|LD_AUDIT=|GLIBC_TUNABLES=)" |
        grep -vE "^(PYTHONPATH|GFORTRAN_UNBUFFERED_PRECONNECTED)="
      ulimit -n; ls /proc/self/fd; exec grep "^Sig[BI]" /proc/self/status'
    sh -c "$show" 7</dev/null | sort >alone
    mpiexec true : sh -c "$show" 7</dev/null | sort | diff alone -)sh");
  EXPECT_EQ(result.exit_code, 0) << result.output;
}

TEST(Starting, CarriesAnEmptyEnvironmentToAnotherHost) {
  const Result result = run(R"sh(echo 'exec /bin/sh -c "$2"' >login; chmod +x login
    env -i "$(command -v mpiexec)" --launcher-exec ./login -host elsewhere printenv STARLING_RANK)sh");
  EXPECT_EQ(result.output, "0\n") << result.errors;
}

TEST(Starting, FindsProgramsAndFolders) {
  const Result result = run(R"(mkdir work tools
    for name in here work/there tools/tool; do echo "echo $name \${PWD##*/work}" >$name; chmod +x $name; done
    mpiexec -wdir work ./here : -wdir work ./there : -wdir work -path tools tool : -wdir work there &&
    mpiexec here >/dev/null && mpiexec -wdir / printenv PWD)");
  EXPECT_EQ(sorted_lines(result.output), (Lines{"/", "here", "tools/tool", "work/there", "work/there"}));
}

TEST(Starting, NamesOnceWhatCannotRunAndStartsNothing) {
  const auto expect = [](const std::string& script, int exit_code, const std::string& message) {
    const Result result = run(script);
    EXPECT_EQ(result.exit_code, exit_code) << script;
    EXPECT_EQ(result.output + result.errors, "starling: " + message + "\n");
  };
  expect("mpiexec echo ran : -n 4 ./absent", 127, "cannot run ./absent: No such file or directory");
  expect("touch plain; mpiexec -n 4 plain", 126, "cannot run plain: Permission denied");
  expect("mpiexec -n 4 /", 126, "cannot run /: Is a directory");
  expect("echo '#!/absent' >s; chmod +x s; mpiexec -n 4 ./s", 127,
         "cannot run the interpreter of ./s: No such file or directory");
  expect("mpiexec -n 4 -wdir absent true", 1, "cannot work in absent: No such file or directory");
  expect("mpiexec -z true", 2, "unknown option -z. See `mpiexec --help`");
  expect("ulimit -n 100; mpiexec -n 1000 true", 1,
         "1,000 ranks need 3,032 open files, but the hard limit is 100. See `ulimit -Hn`");
}

TEST(Starting, AnswersHelpAndVersion) {
  EXPECT_EQ(occurrences(run("mpiexec --help").output, "Print the version\n"), 1);
  EXPECT_TRUE(run("mpiexec --version").output.starts_with("mpiexec (Starling) "));
}

TEST(Starting, RunsManyRanksUnderALowLimitOnFiles) {
  const Result result = run("ulimit -Sn 256; mpiexec -n 256 fake_rank init barrier say=here finalize");
  EXPECT_EQ(occurrences(result.output, "here\n"), 256);
  EXPECT_EQ(result.exit_code, 0) << result.errors;
}

TEST(Starting, NamesALimitOnTheSizeOfFiles) {
  const Result result = run("(ulimit -f 0; mpiexec fake_rank init finalize) 2>&1 | cat");
  EXPECT_EQ(occurrences(result.output, "`ulimit -f` is too low"), 1) << result.output;
}

TEST(Starting, CopesWithClosedStreamsAndIgnoredChildren) {
  EXPECT_EQ(run("mpiexec -n 2 fake_rank init barrier say=lost finalize exit=4 <&- >&- 2>&-").exit_code, 4);
  EXPECT_EQ(run("trap '' CHLD; exec mpiexec -n 2 fake_rank exit=4").exit_code, 4);
}

TEST(Starting, BindsWithinTheAllowedCpus) {
  const job::Cpus cpus = job::allowed_cpus();
  if (cpus.size() < 2) GTEST_SKIP() << "needs two CPUs";
  const std::string first = std::to_string(cpus.front());
  const std::string last = std::to_string(cpus.back());
  const auto lists = [&](const std::string& command) {
    return sorted_lines(
        run("taskset -c " + first + "," + last + " " + command + " sed -n 's/Cpus_allowed_list:.//p' /proc/self/status")
            .output);
  };
  const std::string both = lists("").at(0);
  EXPECT_EQ(lists("mpiexec -n 2"), sorted_lines(first + "\n" + last));
  EXPECT_EQ(lists("mpiexec -n 3"), Lines(3, both));
  EXPECT_EQ(lists("mpiexec -n 2 --bind-to none"), Lines(2, both));
  EXPECT_EQ(run("taskset -c " + last + " mpiexec -n 2 fake_rank oversubscribed").output,
            "oversubscribed\noversubscribed\n");
  EXPECT_EQ(run("mpiexec -n 2 fake_rank 1:oversubscribed").output,
            job::usable_cpu_count() < 2 ? "oversubscribed\n" : "not oversubscribed\n");
}

TEST(Joining, TheSettingOverridesTheDetectionOfOversubscription) {
  const std::string one_cpu = "taskset -c " + std::to_string(job::allowed_cpus().front());
  EXPECT_EQ(run("STARLING_OVERSUBSCRIBED=no " + one_cpu + " mpiexec -n 2 fake_rank oversubscribed").output,
            "not oversubscribed\nnot oversubscribed\n");
  EXPECT_EQ(run("STARLING_OVERSUBSCRIBED=yes mpiexec -n 1 fake_rank oversubscribed").output, "oversubscribed\n");
  EXPECT_EQ(run("STARLING_OVERSUBSCRIBED=yes fake_rank oversubscribed").output, "oversubscribed\n");
}

TEST(Joining, MakesALoneProcessAJobOfOne) {
  EXPECT_EQ(run("fake_rank init barrier describe finalize").output, "rank 0 of 1 in application 0\n");
  EXPECT_NE(run("fake_rank id").output, run("fake_rank id").output);
}

TEST(Joining, MakesARanksChildAJobOfOne) {
  const Result result =
      run("mpiexec -n 2 fake_rank init 'system=fake_rank init barrier describe finalize' barrier finalize");
  EXPECT_EQ(sorted_lines(result.output), Lines(2, "rank 0 of 1 in application 0"));
  EXPECT_EQ(result.exit_code, 0);
}

TEST(Joining, LetsARankRunItsOwnMpiexec) {
  const Result result =
      run("mpiexec -n 2 fake_rank init '1:system=mpiexec -n 3 fake_rank barrier 2:describe' finalize");
  EXPECT_EQ(result.output, "rank 2 of 3 in application 0\n");
  EXPECT_EQ(result.exit_code, 0);
}

TEST(Joining, RunsJobsInARow) {
  const Result result = run(R"(set -o pipefail
    mpiexec -n 3 sh -c 'for i in $(seq 20); do fake_rank init barrier id finalize; done' | sort | uniq -c | cut -c7)");
  EXPECT_EQ(sorted_lines(result.output), Lines(20, "3"));
  EXPECT_EQ(result.exit_code, 0);
}

TEST(Joining, IsNotHeldUpByAForkedChild) {
  const Result result = run("mpiexec -n 2 sh -c 'fake_rank init fork-daemon finalize; fake_rank barrier 1:describe'");
  EXPECT_EQ(result.output, "rank 1 of 2 in application 0\n");
  EXPECT_EQ(result.exit_code, 0);
}

TEST(Joining, FailsRatherThanRunAloneWhenTheLauncherHasGone) {
  const Result result = run("STARLING_LAUNCHER=$(mpiexec printenv STARLING_LAUNCHER) STARLING_RANK=0 fake_rank init");
  EXPECT_TRUE(result.errors.starts_with("cannot join the job: ")) << result.errors;
  EXPECT_TRUE(result.errors.ends_with("unset STARLING_LAUNCHER\n")) << result.errors;
}

TEST(Joining, RefusesBadClaims) {
  EXPECT_EQ(run("mpiexec fake_rank claim=1 claim=-1 claim-as-version=0 claim=0").output,
            "refused\nrefused\nrefused\nanswered\n");
  EXPECT_EQ(occurrences(run("mpiexec env STARLING_RANK=7 fake_rank init").errors, "mpiexec has no rank 7"), 1);
}

TEST(Joining, RefusesAnotherUserOnBothSides) {
  if (run("fake_rank user=65534").exit_code != 0 || ::geteuid() != 0) GTEST_SKIP() << "needs root";
  EXPECT_EQ(run("mpiexec fake_rank user=65534 claim=0").output, "refused\n");
  EXPECT_EQ(occurrences(run("mpiexec fake_rank user=65534 init").errors, "mpiexec runs as another user"), 1);
}

}  // namespace
}  // namespace starling::test
