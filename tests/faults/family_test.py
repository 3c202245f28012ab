"""What mpiexec does for a job that tolerates failures and for the jobs that it spawns, on one host.

family_test.py MPIEXEC FAMILY_RANK RESILIENT_HEAT [UNITTEST ARGUMENT...]
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

MPIEXEC, FAMILY_RANK, RESILIENT_HEAT = (Path(path).resolve() for path in sys.argv[1:4])
DEADLINE = 120


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()

    def start(self, ranks, steps, options="--with-ft ulfm", program=FAMILY_RANK):
        command = [MPIEXEC, *options.split(), "-n", str(ranks), program, *steps.split()]
        job = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(job.kill)
        return job

    def ends(self, job, code=0):
        output, errors = job.communicate(timeout=DEADLINE)
        self.assertEqual(job.returncode, code, output + errors)
        return output, errors

    def await_end_of(self, processes):
        deadline = time.monotonic() + DEADLINE
        while any(map(is_running, processes)):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.005)


def ready(job, count):
    """The process IDs of the next ranks to say that they are ready, in rank order."""
    lines = [job.stdout.readline().split() for _ in range(count)]
    return [int(words[3]) for words in sorted(lines)]


def places(output):
    return [line.split()[1:] for line in output.splitlines() if line.startswith("where")]


class Family(Case):
    def test_a_job_outlives_all_its_ancestors(self):
        steps = "spawn=1 die -- dead=0 dead=1 spawn=2 die -- dead=0 survivors=2 0:say=last"
        output, errors = self.ends(self.start(2, steps))
        self.assertEqual(output, "last\n")
        self.assertEqual(errors.count("killed by signal 9"), 3, errors)
        self.assertRegex(errors, "starling: spawned job 1: rank 0 .*killed")

    def test_mpiexec_waits_for_a_spawned_job_and_takes_its_exit_code(self):
        job = self.start(1, "spawn=1 ready die -- dead=0 wait=go say=late exit=5")
        self.await_end_of(ready(job, 1))
        (self.folder / "go").touch()
        self.assertEqual(self.ends(job, 5)[0], "late\n")

    def test_a_job_that_dies_whole_leaves_the_exit_code_alone(self):
        self.ends(self.start(2, "spawn=2 dead=2 dead=3 survivors=2 -- die"))

    def test_no_survivor_in_any_job_is_a_failure(self):
        self.ends(self.start(1, "spawn=1 die -- die"), 128 + signal.SIGKILL)

    def test_an_abort_in_any_job_ends_all(self):
        errors = self.ends(self.start(2, "spawn=1 wait=never -- abort=7"), 7)[1]
        self.assertIn("spawned job 1: rank 0: MPI_Abort", errors)
        self.ends(self.start(2, "spawn=1 0:abort=6 wait=never -- wait=never"), 6)

    def test_the_timeout_holds_after_the_first_job_has_gone(self):
        self.ends(self.start(1, "spawn=1 die -- wait=never", "--with-ft ulfm --timeout 1"), 124)

    def test_the_status_covers_the_spawned_jobs(self):
        job = self.start(1, "spawn=2 die -- ready wait=go")
        ready(job, 2)
        command = [MPIEXEC.with_name("starling"), "status", str(job.pid)]
        status = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        self.assertRegex(status, rf"^job {job.pid}: 1 rank, .*\n(  .*\n)+spawned job 1: 2 ranks, .*\n  rank.*running")
        (self.folder / "go").touch()
        self.ends(job)

    def test_nothing_outlives_mpiexec(self):
        for number in (signal.SIGTERM, signal.SIGKILL):
            job = self.start(1, "spawn=2 die -- ready wait=never")
            children = ready(job, 2)
            job.send_signal(number)
            self.ends(job, -number)
            self.await_end_of(children)

    def test_the_ranks_of_a_spawned_job_fail_with_its_mpiexec(self):
        job = self.start(1, "spawn=2 dead=1 dead=2 survivors=1 -- ready wait=never")
        process = ready(job, 2)[0]
        for _ in ("keeper", "mpiexec"):
            process = int(Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2].split()[1])
        os.kill(process, signal.SIGKILL)
        self.ends(job)

    def test_a_bad_request_fails_only_the_spawn(self):
        errors = self.ends(self.start(2, "unspawnable@a:b:c spawn=1 survivors=3 -- survivors=3"))[1]
        self.assertIn("spawned job 1: ", errors)

    def test_a_child_has_the_surroundings_of_the_root(self):
        (self.folder / "inner").mkdir()
        output = self.ends(self.start(2, "0:move=inner spawn=1 -- where"))[0]
        self.assertEqual([place[3:] for place in places(output)], [[str(self.folder / "inner"), "0027", "yes"]])

    def test_replacements_take_the_cpus_of_the_dead(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("there is only one CPU")
        for victim in (0, 1):
            again = "dead=1 spawn=1"
            steps = f"{victim}:where {victim}:die dead={victim} spawn=1 {again} {again} -- where 1:die"
            output = self.ends(self.start(2, steps, "--with-ft ulfm --bind-to hwthread"))[0]
            cpus = [place[2] for place in places(output)]
            self.assertEqual(len(cpus), 4)
            self.assertTrue(cpus[0].isdigit() and len(set(cpus)) == 1, cpus)


class UnrelatedJobs(Case):
    def test_a_death_in_either_is_known_in_both(self):
        # Ranks that are not leaders wait for one with which they have exchanged nothing.
        recovery = "5:die 2:dead=5 1:dead=5 survivors=5 2:die 4:dead=2 survivors=4"
        for job in [self.start(3, f"accept=port {recovery}"), self.start(3, f"connect=port {recovery}")]:
            self.ends(job)

    def test_a_job_survives_one_that_tolerates_nothing(self):
        server = self.start(2, "accept=port dead=2 dead=3 dead=4 survivors=2")
        self.ends(self.start(3, "connect=port 4:die wait=never", options=""), 128 + signal.SIGKILL)
        self.ends(server)


class Example(Case):
    def test_the_answer_is_the_same_after_any_rank_has_been_replaced(self):
        def answer(victim):
            output = self.ends(self.start(3, victim, program=RESILIENT_HEAT))[0]
            self.assertEqual(re.findall(r"replacing rank (\d+)", output), victim.split(), output)
            self.assertEqual("starting at step 1000" in output, bool(victim), output)
            return re.findall(r"checksum .*\(right\)", output)

        undisturbed = answer("")
        self.assertEqual(len(undisturbed), 1)
        for victim in ("0", "2"):
            self.assertEqual(answer(victim), undisturbed)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]])
