"""Deadlocks across hosts, and what only looks like one."""

import os
import signal
import subprocess
import time

from hosts import DEADLINE, wait_until
from jobs import Job, on_hosts, run_tests, status_of


def test_a_deadlock_through_a_chain_of_daemons(cluster):
    Job(cluster, "mpiexec --fan-out 1 -host n1:2,n2,n3:3 hangs ring").ends(
        1, "deadlock", "ranks 0-5 (each as r): in MPI_Recv at hangs.c:"
    )
    Job(cluster, "mpiexec -host n2,n3 hangs wrong_tag").ends(1, "unreceived: a message from rank 0 with tag 8")


def test_a_deadlock_after_a_death(cluster):
    job = Job(cluster, "mpiexec --with-ft ulfm --fan-out 1 -host n1,n2,n3:2 hangs bereaved")
    assert job.process.wait(DEADLINE) == 1, job.errors
    assert "deadlock: every rank is waiting" in job.errors and "The job has lost rank 1." in job.errors, job.errors


@on_hosts(2)
def test_mismatched_collectives(cluster):
    Job(cluster, "mpiexec -host n1,n2 hangs roots").ends(1, "MPI_Bcast with root 0", "MPI_Bcast with root 1")


@on_hosts(2)
def test_a_stopped_rank(cluster):
    job = Job(cluster, "mpiexec -host n1,n2 hangs relay go")
    stopped = job.ranks(2)[1]
    wait_until(lambda: status_of(stopped, "State") == "S", "the rank to sleep")
    time.sleep(0.7)  # The rank reports that it is blocked after half a second asleep.
    os.kill(stopped, signal.SIGSTOP)
    wait_until(lambda: status_of(stopped, "State") == "T", "the rank to stop")
    (job.folder / "go").touch()
    time.sleep(3)  # No deadlock may be reported in this time.
    os.kill(stopped, signal.SIGCONT)
    job.ends()


@on_hosts(2)
def test_a_slow_link(cluster):
    """mpiexec's own connections use the other interface, so it hears at once that both ranks wait."""
    shaping = "tc qdisc add dev eth1 root tbf rate 2mbit burst 4kb limit 2mb"
    subprocess.run(cluster["n1"].command(*shaping.split()), check=True)
    began = time.monotonic()
    Job(cluster, "mpiexec -host n1,n2 hangs long_message", STARLING_INTERFACE="eth1").ends()
    assert time.monotonic() - began > 3


@on_hosts(2)
def test_status(cluster):
    job = Job(cluster, "exec mpiexec -host n1:2,n2:2 hangs variety go")
    ranks = job.ranks(4)
    lines = (f"rank 2: process {ranks[2]} on n2, stopped", f"rank 3: process {ranks[3]} on n2, in MPI_Recv")

    def status_is_complete():
        status = Job(cluster, "starling status").ends().output
        return all(line in status for line in lines)

    wait_until(status_is_complete, f"a status with {lines}")
    (job.folder / "go").touch()
    os.kill(ranks[2], signal.SIGCONT)
    job.ends()


run_tests(globals(), at_once=5)
