"""Jobs under real launchers, on test hosts.

usage: launchers_test.py MPIEXEC PROBE HEAT TEST_MPI CLASS[.TEST]...
"""

import atexit
import json
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from slurm import UNPACKED, Cluster, exit_unless_found, exit_unless_possible, start_slurm, wait_until

MPIEXEC, PROBE, HEAT, TEST_MPI = sys.argv[1:5]
del sys.argv[1:5]
SOME_MPI_TESTS = "--gtest_filter=CollectiveCommunicators.*:Communicator.*:PointToPointSend.*:PointToPointProbe.*"


class OnTestHosts(unittest.TestCase):
    HOSTS = 2

    @classmethod
    def setUpClass(cls):
        cls.cluster = Cluster(cls.HOSTS).__enter__()
        cls.addClassCleanup(cls.cluster.__exit__)
        atexit.register(cls.cluster.__exit__)  # An interrupt skips unittest's cleaning up.
        cls.variables = {"HOME": str(cls.cluster.home), "TMPDIR": "/run"}

    def run_on_first(self, *words, **variables):
        return subprocess.run(
            self.cluster["n1"].command(*words),
            env=os.environ | self.variables | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def succeed(self, *words, **variables):
        result = self.run_on_first(*words, **variables)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def reports(self, *words):
        return sorted(map(json.loads, self.succeed(*words).stdout.splitlines()), key=lambda report: report["rank"])

    def assert_hosts(self, words, hosts):
        reports = self.reports(*words)
        self.assertEqual(
            [(report["rank"], report["hosts"]) for report in reports], list(enumerate([hosts] * len(hosts)))
        )
        self.assertEqual(len({report["id"] for report in reports}), 1)
        memories = [report["memory"] for report in reports]
        self.assertEqual([memories.index(memory) for memory in memories], [hosts.index(host) for host in hosts])

    def assert_heat(self, words, transports, **variables):
        result = self.succeed(*words, HEAT, STARLING_VERBOSE="1", **variables)
        self.assertRegex(result.stdout, r"on 4 ranks .*\n.*\(right\)\n$")
        self.assertIn(f"4 ranks, over {transports}\n", result.stderr)


class EveryLauncher:
    """ONE_HOST starts four ranks on one host, UNEVEN three and one, and CYCLIC deals them out in turn.

    ANY_SIZE deals out as many as -n says, and lets several jobs run at once.
    """

    def statuses_of_abort(self, code):
        return {code}

    def test_heat(self):
        self.assert_heat(self.UNEVEN, "shm, tcp")

    def test_heat_on_one_host(self):
        self.assert_heat(self.ONE_HOST, "shm")

    def test_heat_over_tcp(self):
        for launcher in (self.ONE_HOST, self.UNEVEN):
            self.assert_heat([*launcher, "env", "STARLING_TRANSPORT=tcp"], "shm, tcp")

    def test_mpi(self):
        self.succeed(*self.UNEVEN, "env", "MPI_TEST_RANKS=4", TEST_MPI, SOME_MPI_TESTS)

    def test_hosts(self):
        self.assert_hosts([*self.UNEVEN, PROBE], [0, 0, 0, 1])
        self.assert_hosts([*self.CYCLIC, PROBE], [0, 1, 0, 1])

    def test_children_run_alone(self):
        sizes = [report["size"] for report in self.reports(*self.UNEVEN, PROBE, "children")]
        self.assertEqual(sorted(sizes), [1] * 4 + [4] * 4)

    def test_finalizing_in_an_exit_handler(self):
        self.assertEqual(self.succeed(*self.UNEVEN, PROBE, "late").stderr, "")

    def run_hang_tests(self, *words):
        tests = Path(__file__).parents[1] / "debugging/hangs_test.py"
        command = (sys.executable, "-B", tests, Path(MPIEXEC).parents[1], *words)
        # The tests' folders must be on every host, and the launcher's must not.
        launcher = " ".join(("env", f"TMPDIR={self.variables['TMPDIR']}", *self.ANY_SIZE))
        result = self.run_on_first(*command, TEST_LAUNCHER=launcher, TMPDIR=str(self.cluster.folder))
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_some_hangs(self):
        self.run_hang_tests("are_folded", "threads_that_all_wait", "folds_findings")

    def test_all_hangs(self):
        self.run_hang_tests()

    def test_status_on_a_later_host(self):
        program = Path(MPIEXEC).parents[1] / "tests/debugging/hangs"
        command = self.cluster["n1"].command(*self.UNEVEN, program, "await_rank_0", self.cluster.folder / "go")
        with subprocess.Popen(command, env=os.environ | self.variables, stdout=subprocess.PIPE, text=True) as job:
            for _ in range(4):
                job.stdout.readline()
            ask = self.cluster["n2"].command(Path(MPIEXEC).with_name("starling"), "status")
            status = subprocess.run(ask, capture_output=True, text=True, check=False).stdout
            job.terminate()
        self.assertRegex(status, r"^job \d+: 4 ranks, .*\n  rank 0: process \d+ on n1, running(.|\n)*await_file at")

    def test_abort(self):
        result = self.run_on_first(*self.UNEVEN, PROBE, "abort", "3", "7")
        self.assertIn("starling: rank 3: the probe gives up\n", result.stderr)
        self.assertIn(result.returncode, self.statuses_of_abort(7))

    def test_exit_without_finalizing(self):
        result = self.run_on_first(*self.UNEVEN, PROBE, "exit", "3", "0")
        self.assertRegex(result.stderr, "starling: rank 3.* without calling MPI_Finalize")
        self.assertIn(result.returncode, self.statuses_of_abort(1))


def placements(command, one_host, uneven, cyclic):
    return ([*command, *options.split(), "-n", "4"] for options in (one_host, uneven, cyclic))


class Hydra(EveryLauncher, OnTestHosts):
    PROGRAM = "mpiexec.hydra"
    ONE_HOST, UNEVEN, CYCLIC = placements([PROGRAM], "", "-hosts n1:3,n2:1", "-hosts n1,n2")
    ANY_SIZE = (PROGRAM, "-hosts", "n1,n2")

    def test_applications(self):
        reports = self.reports(self.PROGRAM, "-n", "1", PROBE, ":", "-n", "2", PROBE)
        self.assertEqual([report["application"] for report in reports], [0, 1, 1])

    def test_a_port_is_refused(self):
        result = self.run_on_first(*self.ONE_HOST, "-pmi-port", PROBE)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("Leave out Hydra's -pmi-port", result.stderr)


class OpenMpi(EveryLauncher, OnTestHosts):
    PROGRAM = "mpirun.openmpi"
    # Open MPI's launcher passes to other hosts only the variables that it is told to.
    FORWARDED = ("-x", "LSAN_OPTIONS") if "LSAN_OPTIONS" in os.environ else ()
    COMMAND = (PROGRAM, "--allow-run-as-root", "--oversubscribe", *FORWARDED)
    ONE_HOST, UNEVEN, CYCLIC = placements(COMMAND, "", "--host n1:3,n2:1", "--host n1:2,n2:2 --map-by node")
    ANY_SIZE = (*COMMAND, "--quiet", "--host", "n1,n2", "--map-by", "node")

    def test_applications(self):
        reports = self.reports(*self.COMMAND, "-n", "1", PROBE, ":", "-n", "2", PROBE)
        self.assertEqual([report["application"] for report in reports], [0, 1, 1])


class OnSlurm(OnTestHosts):
    PROGRAM = UNPACKED / "sbin/slurmd-wlm"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.variables |= start_slurm(cls.cluster)


class EverySrun(EveryLauncher):
    def test_kill_on_bad_exit(self):
        result = self.run_on_first(*self.UNEVEN, "-K", PROBE, "kill", "3")
        self.assertIn(result.returncode, {137, 143}, "the code of the killed rank, or of those that srun ended")
        self.assertNotIn("exit code 99", result.stderr)

    def test_a_killed_rank_ends_the_job(self):
        # Rank 0 leads a node, and rank 3 is alone on one. The probe's other ranks give up after a minute.
        for placement, rank in ((self.ONE_HOST, "0"), (self.UNEVEN, "2"), (self.UNEVEN, "3")):
            result = self.run_on_first(*placement, PROBE, "kill", rank)
            self.assertNotEqual(result.returncode, 0)
            self.assertNotIn("exit code 99", result.stderr)

    def test_a_heterogeneous_job_is_one_world(self):
        component = ("-N1", "-n2", "--exclusive", PROBE)
        self.assert_hosts([*self.ONE_HOST[:2], *component, ":", *component], [0, 0, 1, 1])

    def test_a_lone_task_runs_programs_in_turn(self):
        reports = self.reports(*self.ONE_HOST, "-n", "1", "sh", "-c", '"$0" && "$0"', PROBE)
        self.assertEqual([report["size"] for report in reports], [1, 1])


class SrunPmix(EverySrun, OnSlurm):
    ONE_HOST, UNEVEN, CYCLIC = placements(["srun", "--mpi=pmix"], "-N1", "-N2", "--ntasks-per-node=2 -m cyclic")
    ANY_SIZE = ("srun", "--mpi=pmix", "--quiet", "--overcommit", "-N2", "-m", "cyclic")


class SrunPmi2(EverySrun, OnSlurm):
    ONE_HOST, UNEVEN, CYCLIC = placements(["srun", "--mpi=pmi2"], "-N1", "-N2", "--ntasks-per-node=2 -m cyclic")
    ANY_SIZE = ("srun", "--mpi=pmi2", "--quiet", "--overcommit", "-N2", "-m", "cyclic")

    def statuses_of_abort(self, code):
        """This plug-in passes on no exit code, so srun returns that of the ranks which it killed."""
        return {code, 137, 143}


class Allocation(OnSlurm):
    SALLOC = ("salloc", "--quiet", "-N2", "--ntasks-per-node=2")

    def test_heat_by_every_route(self):
        for launcher in (["srun", "--mpi=pmix"], ["srun", "--mpi=pmi2"], [MPIEXEC]):
            with self.subTest(launcher):
                self.assert_heat([*self.SALLOC, *launcher], "shm, tcp")

    def test_mpiexec_takes_its_hosts_from_slurm(self):
        # Host 0 is mpiexec itself, which leaves the ranks of its node to a daemon in the step.
        self.assert_hosts([*self.SALLOC, MPIEXEC, PROBE], [1, 1, 2, 2])
        steps = self.succeed(*self.SALLOC, MPIEXEC, "sh", "-c", "squeue --steps --noheader --format=%N")
        self.assertIn("2", steps.stdout, "no step runs on n2, so the start was not by srun")

    def test_mpi_by_mpiexec(self):
        self.succeed(*self.SALLOC, MPIEXEC, TEST_MPI, SOME_MPI_TESTS, MPI_TEST_RANKS="4")

    def test_abort_by_mpiexec(self):
        result = self.run_on_first(*self.SALLOC, MPIEXEC, PROBE, "abort", "3", "7")
        self.assertIn("the probe gives up", result.stderr)
        self.assertEqual(result.returncode, 7)

    def test_plain_srun_is_refused(self):
        result = self.run_on_first("srun", "-N2", "-n4", HEAT)
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(result.stdout, "")
        self.assertEqual(result.stderr.count("Use srun --mpi=pmix or srun --mpi=pmi2"), 4)

    def test_a_program_started_directly_runs_alone(self):
        output = self.cluster.folder / "batch.out"
        self.succeed("sbatch", "--wait", "-N2", "-n4", f"--output={output}", f"--wrap={PROBE}")
        self.assertEqual(json.loads(output.read_text())["size"], 1)
        for command in (self.SALLOC, ("srun", "-n1")):
            self.assertEqual([report["size"] for report in self.reports(*command, PROBE)], [1])


class JobStep(OnSlurm):
    """What mpiexec asks of Slurm, and what its ranks then have."""

    HOSTS = 3
    HAVE = "sh -c 'echo $SLURMD_NODENAME step=$SLURM_STEP_ID cpus=$SLURM_CPUS_ON_NODE gpus=$CUDA_VISIBLE_DEVICES'"

    def batch(self, options, script):
        """Runs a batch script, and returns its lines in sorted order."""
        output = self.cluster.folder / "batch.out"
        file = self.cluster.folder / "batch.sh"
        file.write_text(f"#!/bin/bash\nPATH={Path(MPIEXEC).parent}:$PATH\n{script}\necho code $? ends\n")
        output.write_text("")
        self.succeed("sbatch", f"--output={output}", *options.split(), file)
        wait_until(lambda: output.read_text().endswith(" ends\n"), f"the batch job with {options}")
        *lines, last = output.read_text().splitlines()
        self.assertEqual(last, "code 0 ends", lines)
        return sorted(lines)

    def test_one_step_has_all_that_the_script_asked_for(self):
        # Slurm 22.05 reads SRUN_CPUS_PER_TASK as later releases read SLURM_CPUS_PER_TASK.
        script = f"""export SRUN_CPUS_PER_TASK=2 SLURM_LABELIO=1 SLURM_UNBUFFEREDIO=1 SLURM_DEBUG=1
            mpiexec --fan-out 1 {self.HAVE}
            mpiexec sh -c 'echo tasks $SLURM_NTASKS $SLURM_CPUS_PER_TASK $PWD' | uniq -c | xargs
            mpiexec sh -c '[ $STARLING_RANK != 5 ] || scontrol show step $SLURM_JOB_ID.2' |
                grep -o 'mem=[0-9]*' | xargs"""
        lines = self.batch("-N3 --ntasks-per-node=2 -c2 --mem-per-cpu=250 --gpus-per-task=1 -D /tmp", script)
        ranks = [f"n{node} step=0 cpus=4 gpus=0,1" for node in (1, 1, 2, 2, 3, 3)]
        # From 23.11 on, a launcher's step has no memory limit of its own.
        self.assertIn(lines, (["6 tasks 6 2 /tmp", "mem=3000", *ranks], ["", "6 tasks 6 2 /tmp", *ranks]))

    def test_one_srun_gives_all_ranks_its_network_and_sees_no_tasks_options(self):
        # This wrapper shows the options that only releases from 23.11 on would read, and gives the step a VNI of its
        # own, as Slingshot's plug-in does.
        folder = self.cluster.folder / "wrapper"
        folder.mkdir()
        (folder / "srun").write_text(
            "#!/bin/sh\n"
            f"echo srun ${{SLURM_CPUS_PER_TASK-unset}} ${{SLURM_TRES_PER_TASK-unset}} >>{folder}/calls\n"
            'SLINGSHOT_VNIS=7 exec "$REAL_SRUN" "$@"\n'
        )
        (folder / "srun").chmod(0o755)
        script = f"""export REAL_SRUN=$(command -v srun) SLINGSHOT_VNIS=1 SLURM_TRES_PER_TASK=cpu=2
            PATH={folder}:$PATH mpiexec sh -c 'echo $SLURMD_NODENAME $SLINGSHOT_VNIS $SLURM_TRES_PER_TASK'
            cat {folder}/calls"""
        lines = self.batch("-N3 --ntasks-per-node=1 -c2", script)
        self.assertEqual(lines, ["n1 7 cpu=2", "n2 7 cpu=2", "n3 7 cpu=2", "srun unset unset"])

    def test_every_way_of_asking_for_gpus(self):
        for options in ("-n4 --ntasks-per-gpu=1", "--gres=gpu:2", "--gpus=4", "--gpus-per-node=2 --cpus-per-gpu=2"):
            with self.subTest(options):
                script = f"mpiexec -ppn 1 {self.HAVE} && mpiexec -host n2 {self.HAVE}"
                lines = self.batch(f"-N2 -w n[1-2] {options}", script)
                expected = [f"{start} gpus=0,1" for start in ("n1 step=0", "n2 step=0", "n2 step=1")]
                self.assertEqual([re.sub(" cpus=.", "", line) for line in lines], expected)

    def test_nodes_with_different_numbers_of_gpus(self):
        lines = self.batch("-N2 -w n[1-2] -n3 --gpus-per-task=1", f"mpiexec {self.HAVE}")
        self.assertEqual(lines, ["n1 step=0 cpus=2 gpus=0,1"] * 2 + ["n2 step=0 cpus=1 gpus=0"])

    def test_a_heterogeneous_job(self):
        script = f"mpiexec {self.HAVE} && mpiexec -host n3 printenv SLURM_CPUS_PER_TASK && mpiexec {HEAT} | tail -n 1"
        lines = self.batch("-w n1 -n1 -c1 : -N2 -w n[2-3] --ntasks-per-node=2 -c2 --gpus-per-task=1", script)
        self.assertEqual(lines[0], "2")
        self.assertEqual(len([line for line in lines if line.endswith("(right)")]), 1)
        ranks = ["n1 step=0 cpus=1 gpus=", *(f"n{node} step=0 cpus=4 gpus=0,1" for node in (2, 2, 3, 3))]
        self.assertEqual([line for line in lines if "step=" in line], ranks)

    def test_from_a_login_node_and_side_by_side(self):
        script = f"for job in 1 2; do {MPIEXEC} {PROBE} children & done; wait"
        reports = self.reports("salloc", "--quiet", "-N2", "-w", "n[2-3]", "sh", "-c", script)
        self.assertEqual(sorted(report["size"] for report in reports), [1] * 4 + [2] * 4)

    def test_streams_carry_every_byte(self):
        data = self.cluster.folder / "data"
        data.write_bytes(os.urandom(3_000_000))
        for hosts in ("n1,n2", "n2,n1"):
            self.assertEqual(self.batch("-N2 -w n[1-2]", f"mpiexec -host {hosts} cat <{data} | cmp - {data}"), [])

    def test_rank_0_on_the_scripts_node_has_its_input_itself(self):
        script = "{ mpiexec sh -c '[ ! -f /dev/stdin ] || echo file'; head -n 1; } <$0"
        self.assertEqual(self.batch("-N2", script), ["#!/bin/bash", "file"])

    def test_the_scripts_own_choice_of_cpus_and_gpus_holds_on_its_node(self):
        cpu = max(os.sched_getaffinity(0))
        report = "echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES $(nproc)"
        script = f"CUDA_VISIBLE_DEVICES=1 taskset -c {cpu} mpiexec -ppn 1 --bind-to none sh -c '{report}'"
        lines = self.batch("-N2 -w n[1-2] --gres=gpu:2", script)
        self.assertEqual(lines, ["n1 1 1", f"n2 0,1 {len(os.sched_getaffinity(0))}"])

    def test_signals_spare_a_starting_job_and_then_reach_each_rank_once(self):
        srun = self.cluster.folder / "warns/srun"
        srun.parent.mkdir()
        srun.write_text('#!/bin/sh\nkill -USR1 $PPID; kill -USR2 $PPID; PATH=${PATH#*:} exec srun "$@"\n')
        srun.chmod(0o755)
        rank = "trap 'echo USR1' USR1; trap 'echo USR2' USR2; trap 'echo TERM; exit' TERM; echo $SLURM_TASK_PID >>pids"
        (srun.parent / "rank").write_text(f"{rank}\nwhile :; do read -t 0.1 <>fifo; done\n")
        # scancel signals the whole tree here. With proctrack/cgroup it would signal only the daemons, as kill does.
        script = """mkfifo fifo; touch pids out
            await() { until [ $(wc -l <$1) -ge $2 ] || ! kill -0 $job; do sleep 0.1; done; }
            PATH=$PWD:$PATH mpiexec bash rank >out & job=$!
            await pids 2; kill -USR1 $(cat pids)
            await out 2; scancel --signal=USR2 $SLURM_JOB_ID.0
            await out 4; kill -TERM $(cat pids)
            wait $job && cat out"""
        lines = self.batch(f"-N2 -D {srun.parent}", script)
        self.assertEqual(lines, ["TERM"] * 2 + ["USR1"] * 2 + ["USR2"] * 2)

    def test_a_tolerant_job_outlives_a_daemon(self):
        # The other rank waits until the daemon's node has been given up.
        rank = "[ $SLURMD_NODENAME != n2 ] || { kill -9 $SLURM_TASK_PID; sleep 600; }; exec $0 init await=1 finalize"
        fake_rank = Path(MPIEXEC).parents[1] / "tests/launcher/fake_rank"
        launch = (MPIEXEC, "--with-ft", "ulfm", "--fan-out", "1", "sh", "-c", rank, fake_rank)
        result = self.run_on_first("salloc", "--quiet", "-N2", "-w", "n[1-2]", *launch)
        self.assertIn("rank 1 died with host n2", result.stderr)
        self.assertEqual((result.returncode, result.stdout), (0, "1 failed\n"))

    def test_replacements_run_on_the_nodes_of_the_dead(self):
        family_rank = Path(MPIEXEC).parents[1] / "tests/faults/family_rank"
        steps = "0:move=/tmp 1:die dead=1 spawn=1 die -- where dead=0 spawn=1 -- where"
        launch = (MPIEXEC, "--with-ft", "ulfm", family_rank, *steps.split())
        result = self.run_on_first("salloc", "--quiet", "-N2", "-w", "n[1-2]", *launch)
        self.assertEqual(result.returncode, 0, result.stderr)
        places = sorted((words[2], *words[4:]) for words in map(str.split, result.stdout.splitlines()))
        self.assertEqual(places, [(node, "/tmp", "0027", "yes") for node in ("n1", "n2")])

    def test_failures_are_explained_and_leave_no_step(self):
        # Each host has a /dev/shm of its own.
        copy = f"cp {MPIEXEC} /dev/shm; mount -o remount,exec /dev/shm; /dev/shm/mpiexec true"
        kill_daemon = "[ $SLURMD_NODENAME != n2 ] || kill -9 $SLURM_TASK_PID; sleep 600"
        for script, code, message in (
            (f"{MPIEXEC} -host n2,n3 true", 2, "host n3 is not in the Slurm allocation"),
            (copy, 1, "cannot start the job on host n.*: srun exited(.|\n)*No such file"),
            (f"{MPIEXEC} sh -c '{kill_daemon}'", 1, "lost host n2"),
            (f"{MPIEXEC} --timeout 3 sleep 600", 124, "ran past its --timeout"),
        ):
            with self.subTest(message):
                wait = "while squeue --steps -h -o %i -j $SLURM_JOB_ID | grep -q '[.]0$'; do sleep 0.1; done"
                script = f"{script}; code=$?; {wait}; exit $code"
                result = self.run_on_first("salloc", "--quiet", "-N2", "-w", "n[1-2]", "sh", "-c", script)
                self.assertRegex(result.stderr, message)
                self.assertEqual(result.returncode, code)


if __name__ == "__main__":
    exit_unless_possible()
    for name in sys.argv[1:]:
        exit_unless_found(globals()[name.partition(".")[0]].PROGRAM)
    unittest.main(verbosity=2)
