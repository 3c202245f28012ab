"""Replacing dead ranks across hosts. tests/faults/family_rank.cpp explains the steps."""

import os
import signal

from jobs import BUILD, Job, run_tests, status_of

FAMILY_RANK = BUILD / "tests/faults/family_rank"


def family(cluster, hosts, steps):
    return Job(cluster, f"exec mpiexec --with-ft ulfm -host {hosts} {FAMILY_RANK} {steps}", STARLING_HOST_TIMEOUT="2")


def hosts_of_children(job):
    job.process.wait(120)
    assert job.process.returncode == 0, job.output + job.errors
    places = [line.split() for line in job.output.splitlines() if line.startswith("where")]
    return [words[2] for words in sorted(places)]


def kill_daemon_of(process):
    for _ in ("keeper", "daemon"):
        process = int(status_of(process, "PPid"))
    os.kill(process, signal.SIGKILL)


def test_replacements_run_where_the_dead_did_and_others_beside_the_root(cluster):
    job = family(cluster, "n2,n3,n1", "1:die 2:die dead=1 dead=2 spawn=3 survivors=4 -- where survivors=4")
    assert hosts_of_children(job) == ["n3", "n1", "n2"]


def test_a_replacement_replaces_the_last_of_the_first_job(cluster):
    job = family(cluster, "n2,n3", "1:die dead=1 spawn=1 die -- dead=0 spawn=1 -- where")
    assert hosts_of_children(job) == ["n2"]


def test_a_job_outlives_the_host_that_spawned_it(cluster):
    job = family(cluster, "n2", "spawn=1@n3 ready wait=never -- dead=0 spawn=1 -- where")
    kill_daemon_of(job.ranks(1)[0])
    assert hosts_of_children(job) == ["n3"]


def test_the_slots_of_a_lost_host_are_not_used(cluster):
    job = family(cluster, "n1,n2", "1:ready 1:wait=never dead=1 spawn=1 -- where")
    job.ranks(1)
    cluster.cut("n2", "eth0")
    cluster.cut("n2", "eth1")
    assert hosts_of_children(job) == ["n1"]


if __name__ == "__main__":
    run_tests(globals(), at_once=2)
