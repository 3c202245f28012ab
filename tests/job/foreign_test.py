"""Joining another launcher's job, against a mock PMI-1 server that has the faults of the real ones.

usage: foreign_test.py PROBE [TEST...]
"""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROBE = sys.argv.pop(1)
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("PMI", "SLURM", "OMPI", "STARLING_LAUNCHER"))
}
CPUS = sorted(os.sched_getaffinity(0))
SRUN = {"SLURM_STEP_ID": "0", "PMI_JOBID": "1.0", "SLURM_LAUNCH_NODE_IPADDR": "127.0.0.1"}
CRAY = {"PMI_RANK": "3", "PMI_SIZE": "4", "PALS_APID": "1.0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "3"}


def live_threads(process):
    """A thread that has been joined can stay listed for a moment, but has the kernel's flag PF_EXITING by then."""
    exiting, count = 0x4, 0
    for thread in Path(f"/proc/{process}/task").glob("*"):
        with contextlib.suppress(OSError):
            count += not int((thread / "stat").read_text().rpartition(")")[2].split()[6]) & exiting
    return count


class Job:
    """The constructor runs the job to its end. `replies` overrides the answers to some commands; None hangs up."""

    def __init__(self, size, *words, mapping="(vector,(0,1,1))", wrapper=lambda rank: [], replies=(), variables=()):
        self.store = {"PMI_process_mapping": mapping} if mapping else {}
        self.replies = dict(replies)
        self.barrier = threading.Barrier(size, timeout=120)
        self.requests = [[] for _ in range(size)]
        self.aborts = []
        self.threads_at_exit = {}
        self.processes = []
        servers = []
        for rank in range(size):
            ours, theirs = socket.socketpair()
            identity = {"PMI_FD": str(theirs.fileno()), "PMI_RANK": str(rank), "PMI_SIZE": str(size)}
            with theirs:
                self.processes.append(
                    subprocess.Popen(
                        [*wrapper(rank), PROBE, *words],
                        env=CLEAN | identity | dict(variables),
                        pass_fds=[theirs.fileno()],
                        stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE,
                        text=True,
                    )
                )
            servers.append(threading.Thread(target=self.serve, args=(rank, ours)))
        self.errors = ""
        self.reports = []
        for server in servers:
            server.start()
        try:
            for process in self.processes:
                output, errors = process.communicate(timeout=120)
                self.reports += map(json.loads, output.splitlines())
                self.errors += errors
        finally:
            self.end()
        for server in servers:
            server.join()

    def end(self):
        self.barrier.abort()
        for process in self.processes:
            process.kill()

    def serve(self, rank, connection):
        with connection:
            try:
                # As in Slurm, a request is whatever one read gives.
                while line := connection.recv(1024).decode():
                    request = dict(word.split("=", 1) for word in line.removesuffix("\n").split(" "))
                    self.requests[rank].append(request["cmd"])
                    reply = self.replies.get(request["cmd"], "") if line.endswith("\n") else None
                    if reply is None:
                        return
                    if reply := reply or self.answer(rank, request):
                        for part in (reply[:7], reply[7:] + "\n"):
                            connection.sendall(part.encode())
            except (OSError, threading.BrokenBarrierError):
                pass

    def answer(self, rank, request):
        command = request["cmd"]
        if command == "abort":
            self.aborts.append(int(request["exitcode"]))
            self.end()
            return None
        if command == "finalize":
            self.threads_at_exit[rank] = live_threads(self.processes[rank].pid)
        if command == "barrier_in":
            self.barrier.wait()
            return "cmd=barrier_out"
        if command == "put":
            if len(request["key"]) >= 64 or request["key"] in self.store:
                return "cmd=put_result rc=-1 msg=bad key"
            if len(request["value"]) < 980:
                self.store[request["key"]] = request["value"]
            return "cmd=put_result rc=0"
        if command == "get":
            if request["kvsname"] != "k" * 255 or request["key"] not in self.store:
                return "cmd=get_result rc=-1 msg=key not found value=unknown"
            return f"value={self.store[request['key']]} found=TRUE cmd=get_result"
        return {
            "init": "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=2",
            "get_my_kvsname": f"cmd=my_kvsname kvsname={'k' * 255}",
            "get_appnum": f"cmd=appnum rc=0 appnum={rank - 1}",
            "finalize": "cmd=finalize_ack",
        }[command]

    def column(self, name):
        return [report[name] for report in self.reports]


def run_alone(**variables):
    return subprocess.run([PROBE], env=CLEAN | variables, capture_output=True, text=True, timeout=120, check=False)


class Joining(unittest.TestCase):
    def assert_hosts(self, job, hosts):
        """The ranks agree on these hosts, and share memory exactly with the others on theirs."""
        self.assertEqual(job.errors, "")
        self.assertEqual(job.column("hosts"), [hosts] * len(hosts))
        memories = job.column("memory")
        self.assertEqual([memories.index(memory) for memory in memories], [hosts.index(host) for host in hosts])

    def need_namespaces(self):
        if subprocess.run(["unshare", "--net", "true"], check=False).returncode != 0:
            self.skipTest("this needs the right to make namespaces")

    def test_ranks_learn_who_they_are(self):
        job = Job(4)
        self.assert_hosts(job, [0, 0, 0, 0])
        self.assertEqual(job.column("rank"), [0, 1, 2, 3])
        self.assertEqual(job.column("size"), [4] * 4)
        self.assertEqual(job.column("application"), [0, 0, 1, 2])
        self.assertEqual(len(set(job.column("id"))), 1)
        self.assertNotEqual(job.column("id")[0], Job(2).column("id")[0])
        self.assertEqual([requests[-1] for requests in job.requests], ["finalize"] * 4)

    def test_hosts_follow_the_mapping(self):
        for mapping, hosts in {
            "(vector,(0,1,3),(1,1,1))": [0, 0, 0, 1],
            "(vector,(0,2,1))": [0, 1, 0, 1, 0],
            "(vector,(7,1,1),(3,1,2))": [0, 1, 1],
            "(vector,(0,3,1))": [0, 1, 2],
            "junk": [0, 1, 2],
            None: [0, 1, 2],
        }.items():
            with self.subTest(mapping):
                self.assert_hosts(Job(len(hosts), mapping=mapping), hosts)

    def test_requests_do_not_grow_with_the_job(self):
        small, large = (Job(size, mapping="(vector,(0,8,2))") for size in (4, 16))
        self.assertEqual(len(large.reports), 16)
        self.assertEqual(max(map(len, large.requests)), max(map(len, small.requests)))

    def test_a_host_is_oversubscribed_by_the_cpus_of_all_its_ranks(self):
        def oversubscribed(*cpus, **options):
            job = Job(len(cpus), wrapper=lambda rank: ["taskset", "-c", str(cpus[rank])], **options)
            return job.column("oversubscribed")

        self.assertEqual(oversubscribed(*[CPUS[0]] * 3, mapping="(vector,(0,2,2))"), [True, True, False])
        if len(CPUS) < 2:
            self.skipTest("this needs two CPUs")
        self.assertEqual(oversubscribed(CPUS[0], CPUS[1]), [False] * 2)
        self.assertEqual(oversubscribed(CPUS[0], CPUS[1], CPUS[0]), [True] * 3)

    def test_ranks_in_namespaces_of_their_own_are_on_hosts_of_their_own(self):
        self.need_namespaces()
        job = Job(3, wrapper=lambda rank: ["unshare", "--net"])
        # These namespaces have no network at all.
        job.errors, warnings = re.subn(r"starling: rank \d: warning: a deadlock will go unnoticed.*\n", "", job.errors)
        self.assertEqual(warnings, 2)
        self.assert_hosts(job, [0, 1, 2])

    def test_one_rank_in_another_namespace_ends_the_job(self):
        self.need_namespaces()
        job = Job(3, wrapper=lambda rank: ["unshare", "--net"] if rank == 2 else [])
        self.assertIn("starling: rank 2: the launcher put ranks 0 and 2 on one node, but", job.errors)
        self.assertEqual(job.aborts[:1], [1])

    def test_children_disturb_nothing_and_run_alone(self):
        job = Job(2, "children", variables={"SLURM_STEP_NUM_TASKS": "2"})
        self.assertEqual(job.column("size"), [1, 2, 1, 2])
        self.assertEqual(job.aborts, [])
        self.assertEqual([requests.count("finalize") for requests in job.requests], [1, 1])


class Ending(unittest.TestCase):
    def test_finalizing_in_an_exit_handler_counts(self):
        self.assertEqual([requests[-1] for requests in Job(2, "late").requests], ["finalize"] * 2)

    def test_abort_gives_the_code_and_the_reason(self):
        for code, status in ((7, 7), (256, 1)):
            job = Job(3, "abort", "0", str(code))
            self.assertEqual(job.aborts[:1], [status])
            self.assertEqual(job.errors.count("starling: rank 0: the probe gives up\n"), 1)

    def test_an_exit_without_finalizing_ends_the_job(self):
        for code, status in ((3, 3), (0, 1)):
            job = Job(2, "exit", "1", str(code))
            self.assertEqual(job.aborts, [status])
            self.assertIn(f"starling: rank 1: exited with code {code} without calling MPI_Finalize", job.errors)
            self.assertNotIn("finalize", job.requests[1])

    def test_under_srun_a_killed_rank_ends_the_job(self):
        one_node, uneven, apart = "(vector,(0,1,4))", "(vector,(0,1,3),(1,1,1))", "(vector,(0,4,1))"
        cases = [("kill", "0", one_node), ("kill", "3", one_node), ("kill", "3", uneven), ("kill", "2", None)]
        cases += [("kill-last", "0", one_node), ("kill-last", "2", uneven), ("kill-last", "1", apart)]
        with ThreadPoolExecutor(len(cases)) as pool:
            jobs = pool.map(lambda case: Job(4, *case[:2], mapping=case[2], variables=SRUN), cases)
        for case, job in zip(cases, jobs, strict=True):
            with self.subTest(case):
                self.assertEqual(job.aborts[:1], [1])
                self.assertIn(f"rank {case[1]} has died without calling MPI_Finalize", job.errors)

    def test_under_srun_a_death_is_noticed_deep_in_the_tree(self):
        job = Job(19, "kill", "18", mapping="(vector,(0,19,1))", variables=SRUN)
        self.assertIn("starling: rank 1: rank 18 has died without calling MPI_Finalize", job.errors)

    def test_under_srun_ranks_that_finalize_are_not_taken_for_dead(self):
        for mode in ("children", "late"):
            job = Job(5, mode, mapping="(vector,(0,3,2))", variables=SRUN)
            self.assertEqual(job.aborts, [])
            self.assertNotIn("die", job.errors)
            self.assertEqual([requests[-1] for requests in job.requests], ["finalize"] * 5)

    def test_under_srun_the_watching_thread_ends_before_the_rank_leaves(self):
        # ThreadSanitizer starts a thread of its own along with a process's first.
        expected = 2 if b"__tsan_init" in Path(PROBE).read_bytes() else 1
        job = Job(5, mapping="(vector,(0,3,2))", variables=SRUN)
        self.assertEqual(sorted(job.threads_at_exit), list(range(5)))
        self.assertLessEqual(max(job.threads_at_exit.values()), expected)

    def test_abort_before_joining_waits_for_nobody(self):
        job = Job(2, "abort-early")
        self.assertEqual(job.aborts[0], 5)
        self.assertNotIn("barrier_in", job.requests[0] + job.requests[1])

    def test_a_faulty_server_is_named(self):
        for replies, message in (
            ({"init": None}, "PMI_FD"),
            ({"init": "cmd=response_to_init rc=-1"}, 'with "cmd=response_to_init rc=-1"'),
            ({"get_appnum": "x" * 20000}, "does not end"),
            ({"barrier_in": "hello"}, 'answered "cmd=barrier_in" with "hello"'),
            ({"put": "cmd=put_result rc=0"}, "key not found"),
            ({"get": "cmd=get_result value=m00"}, "garbled rank 0's note"),
            ({"get": "cmd=get_result value=z00"}, "another release"),
        ):
            with self.subTest(message):
                job = Job(2, replies=replies)
                self.assertIn(message, job.errors)
                self.assertEqual(job.reports, [])


class WithoutProtocol(unittest.TestCase):
    def test_one_of_several_tasks_stops(self):
        for variables, way_out in (
            ({"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "3"}, "srun --mpi=pmix"),
            ({"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "3", "PMI_SIZE": "1"}, "srun --mpi=pmix"),
            ({"PMI_PORT": "localhost:1", "PMI_ID": "3", "SLURM_STEP_NUM_TASKS": "1"}, "-pmi-port"),
            ({"PMI_FD": "99", "PMI_RANK": "3", "PMI_SIZE": "4"}, "pass that descriptor on"),
            ({"PMI_FD": "1", "PMI_RANK": "3", "PMI_SIZE": "4"}, "pass that descriptor on"),
            (CRAY, "only Cray's PMI.*Use srun --mpi=pmi2"),
            (CRAY | {"PMI_FD": "99"}, "pass that descriptor on"),
            ({"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "3"}, "PMIX_ variables"),
        ):
            with self.subTest(variables):
                result = run_alone(**variables)
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertRegex(result.stderr, f"^starling: rank 3: .*{way_out}")

    def test_pmix_without_its_library_stops(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "libpmix.so.2").touch()
            result = run_alone(PMIX_NAMESPACE="job", PMIX_RANK="3", SLURM_STEP_NUM_TASKS="1", LD_LIBRARY_PATH=folder)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertRegex(result.stderr, "^starling: rank 3: the launcher speaks PMIx, but .*--mpi=pmi2")

    def test_a_rank_outside_the_job_stops(self):
        self.assertIn('PMI_RANK is "2" and PMI_SIZE is "2"', Job(2, variables={"PMI_RANK": "2"}).errors)

    def test_a_script_or_a_lone_task_is_a_job_of_one(self):
        for variables in (
            {"SLURM_PROCID": "0", "SLURM_NTASKS": "4"},
            {"SLURM_STEP_NUM_TASKS": "1"},
            {"SLURM_STEP_NUM_TASKS": "1", "PMIX_NAMESPACE": "slurm.pmix.1.0"},
        ):
            with self.subTest(variables):
                self.assertEqual(json.loads(run_alone(**variables).stdout)["size"], 1)
        self.assertEqual(Job(1).column("size"), [1])


if __name__ == "__main__":
    unittest.main(verbosity=2)
