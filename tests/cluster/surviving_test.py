"""Jobs that go on when a host or a daemon is lost, under --with-ft."""

import contextlib
import os
import random
import shlex
import signal
import subprocess
import time

from hosts import DEADLINE, wait_until
from jobs import Job, on_hosts, remains, run_tests, status_of

CHAIN = "--with-ft ulfm --fan-out 1"
READY = "'system=echo ready $STARLING_RANK $(hostname) $PPID'"
HOST_TIMEOUT = 4


def after(file):
    return f"'system=until [ -e {file} ]; do sleep 0.05; done'"


def daemon_of(rank):
    return int(status_of(int(status_of(rank, "PPid")), "PPid"))


def cut_off(cluster, name):
    cluster.cut(name, "eth0")
    cluster.cut(name, "eth1")


def connections(host):
    return subprocess.check_output(host.command("ss", "-Htnp"), text=True)


def reports(job):
    """Waits for the job to succeed, and returns the first line of each of mpiexec's reports."""
    assert job.process.wait(DEADLINE) == 0, job.output[-2000:] + job.errors
    return sorted(line for line in job.errors.splitlines() if line.startswith("starling:"))


def said(job):
    return [line for line in job.output.splitlines() if not line.startswith("ready")]


@on_hosts(5)
def test_the_rest_finish_without_two_hosts(cluster):
    """n2 and n4 each have a daemon below them."""
    job = Job(cluster, f"mpiexec {CHAIN} -host n1,n2:2,n3,n4,n5:2 cluster_rank survive")
    ranks = job.ranks(7)
    cut_off(cluster, "n2")
    os.kill(daemon_of(ranks[4]), signal.SIGKILL)
    (job.folder / "stop").touch()
    found = reports(job)
    assert len(found) == 2 and "rank 4 died with host n4" in found[0] and "ranks 1-2 died with host n2" in found[1], (
        found
    )
    assert sorted(said(job)) == ["0 of 4", "3 of 4", "5 of 4", "6 of 4"]


def test_a_notice_reaches_every_host(cluster):
    job = Job(cluster, f"mpiexec {CHAIN} -host n1,n2:2,n3 fake_rank init 1:raise=9 await=1 miss=1 finalize")
    assert reports(job) == ["starling: rank 1 on n2 was killed by signal 9 (SIGKILL: Killed)"]
    assert said(job) == ["1 failed"] * 3


def test_nothing_is_lost_or_doubled_with_a_daemon(cluster):
    """n2's daemon is stopped before it is killed, so that it takes messages of every kind with it."""
    start = f"fake_rank init {READY} {after('go')}"
    job = Job(
        cluster,
        f"""mpiexec {CHAIN} -host n1:2,n2,n3:2 -n 2 {start} 1:exit=3 publish await=2 await=4 finalize \
            : -n 1 {start} hang \
            : -n 2 {start} 4:exit=7 'system=seq 200000 >numbers; (touch talking; cat numbers) >&2 &' \
              look-up=0 await=1 await=2 {after("end")} finalize""",
    )
    daemon = daemon_of(job.ranks(5)[2])
    os.kill(daemon, signal.SIGSTOP)
    (job.folder / "go").touch()
    wait_until((job.folder / "talking").exists, "rank 3 to print")
    os.kill(daemon, signal.SIGKILL)
    wait_until(lambda: "\n200000\n" in job.errors or job.process.poll() is not None, "rank 3's output")
    (job.folder / "end").touch()
    found = reports(job)
    assert len(found) == 3, found
    assert "rank 1 on n1 exited with code 3" in found[0], found
    assert "rank 2 died with host n2" in found[1], found
    assert "rank 4 on n3 exited with code 7" in found[2], found
    assert sorted(said(job)) == ["1 failed", "2 failed", "2 failed", "4 failed", "card of 0"]
    assert [line for line in job.errors.splitlines() if line.isdigit()] == [str(n + 1) for n in range(200000)]


def test_a_host_outlives_its_login(cluster):
    """Standard input is on its way when ssh stops."""
    feed = "until [ -e go ]; do sleep 0.05; done; seq 100000"
    job = Job(cluster, f"({feed}) | mpiexec {CHAIN} -host n2,n3 fake_rank init {READY} 0:system=cat 1:await=0 finalize")
    job.ranks(2)
    (login,) = (each for each in cluster["n1"].processes() if status_of(each, "Name") == "ssh")
    os.kill(login, signal.SIGSTOP)
    (job.folder / "go").touch()
    assert reports(job) == []
    assert said(job) == [*(str(n + 1) for n in range(100000)), "0 finalized"]


def test_a_daemon_that_has_stalled_rejoins_although_it_is_its_logins_own_process(cluster):
    login = cluster.folder / "login"
    login.write_text(f'#!/bin/sh\nexec {shlex.join(cluster["n2"].command("sh", "-c"))} "$2"\n')
    login.chmod(0o755)
    command = f"mpiexec {CHAIN} --launcher-exec {login} -host n1,n2 fake_rank init {READY} {after('end')} finalize"
    job = Job(cluster, command, STARLING_HOST_TIMEOUT="12")
    daemon = daemon_of(job.ranks(2)[1])
    os.kill(daemon, signal.SIGSTOP)
    wait_until(lambda: "mpiexec" in connections(cluster["n1"]), "mpiexec's call")
    os.kill(daemon, signal.SIGCONT)
    wait_until(lambda: "mpiexec" in connections(cluster["n2"]), "the daemon to answer")
    (job.folder / "end").touch()
    assert reports(job) == []


@on_hosts(8)
def test_output_is_whole_whatever_breaks(cluster):
    """Logins and daemons are stopped or killed at random moments, while every rank prints."""
    seed = int(os.environ.get("MPI_TEST_SEED", "1"))
    chance = random.Random(seed)
    count = "n=0; until [ -e end ]; do seq $((n + 1)) $((n += 50)); sleep 0.05; done; echo last $n"
    options = f"--with-ft ulfm --fan-out {chance.randint(1, 2)} -l -host {','.join(cluster.names)}"
    job = Job(cluster, f"mpiexec {options} fake_rank init {READY} 'system={count}' finalize")
    wait_until(lambda: job.output.count("ready") == 8, "the ranks")
    ranks = {int(words[2]): int(words[4]) for words in map(str.split, job.output.splitlines()) if "ready" in words}
    victims = chance.sample(range(1, 8), 2)
    logins = [each for host in cluster.hosts for each in host.processes() if status_of(each, "Name") == "ssh"]
    targets = [daemon_of(ranks[victim]) for victim in victims] + chance.sample(logins, 2)
    handles = [os.pidfd_open(target) for target in targets]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for handle in chance.sample(handles, len(handles)):
            time.sleep(chance.random() * 0.4)
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, number)
    (job.folder / "end").touch()
    found = reports(job)
    assert [int(line.split()[2]) for line in found] == sorted(victims), (seed, found)
    for rank in set(ranks) - set(victims):
        *numbers, last = [line.split()[-1] for line in job.output.splitlines() if line.startswith(f"[{rank}]")][1:]
        assert numbers == [str(n + 1) for n in range(int(last))], (seed, rank)


def test_a_host_that_is_cut_off_kills_its_ranks(cluster):
    job = Job(cluster, f"mpiexec {CHAIN} -host n1,n2,n3 fake_rank init {READY} await=1 flush {after('end')} finalize")
    victim = job.ranks(3)[1]
    cut_off(cluster, "n2")
    wait_until(lambda: said(job), "a notice")
    wait_until(lambda: not remains(cluster["n2"]), "n2 to clear up")
    assert status_of(victim, "State") == ""
    (job.folder / "end").touch()
    assert reports(job) == [f"starling: rank 1 died with host n2: it has not answered for {HOST_TIMEOUT} s"]
    assert said(job) == ["1 failed"] * 2


def test_a_stopped_daemon_loses_its_ranks_and_is_refused_when_it_returns(cluster):
    job = Job(cluster, f"mpiexec {CHAIN} -host n1,n2,n3 fake_rank init {READY} await=1 flush {after('end')} finalize")
    victim = job.ranks(3)[1]
    daemon = daemon_of(victim)
    os.kill(daemon, signal.SIGSTOP)
    wait_until(lambda: len(said(job)) == 2 and not status_of(victim, "State"), "the rank's death")
    os.kill(daemon, signal.SIGCONT)
    wait_until(lambda: not remains(cluster["n2"]), "n2 to clear up")
    (job.folder / "end").touch()
    assert reports(job) == [f"starling: rank 1 died with host n2: it has not answered for {HOST_TIMEOUT} s"]


def test_a_killed_subreaper_takes_only_its_own_ranks(cluster):
    job = Job(cluster, f"mpiexec {CHAIN} -host n1,n2,n3 fake_rank init {READY} await=1 finalize")
    os.kill(int(status_of(job.ranks(3)[1], "PPid")), signal.SIGKILL)
    assert reports(job) == ["starling: rank 1 on n2 was killed by signal 9 (SIGKILL: Killed)"]


def test_a_stopped_rank_and_a_suspended_job_are_not_dead(cluster):
    command = f"mpiexec {CHAIN} -host n1,n2,n3 fake_rank init {READY} {after('end')} finalize"
    job = Job(cluster, f"set -m; {command} & set +m; until [ -e end ]; do sleep 0.1; done; wait $!")
    ranks = job.ranks(3)
    os.kill(ranks[2], signal.SIGSTOP)
    time.sleep(HOST_TIMEOUT + 1)
    mpiexec = daemon_of(ranks[0])
    os.killpg(mpiexec, signal.SIGTSTP)
    wait_until(lambda: all(status_of(each, "State") == "T" for each in [mpiexec, *ranks]), "the job to stop")
    time.sleep(HOST_TIMEOUT + 1)
    os.killpg(mpiexec, signal.SIGCONT)
    (job.folder / "end").touch()
    assert reports(job) == []


def test_nothing_outlives_mpiexec(cluster):
    job = Job(cluster, f"exec mpiexec {CHAIN} -host n1,n2,n3 fake_rank init {READY} hang")
    job.ranks(3)
    job.process.kill()
    job.ends(-signal.SIGKILL)


def test_an_abort_still_ends_every_host(cluster):
    job = Job(cluster, f"mpiexec {CHAIN} -host n1,n2,n3 fake_rank init 2:abort=6 hang")
    job.ends(6, "rank 2 on n3: it gives up")


def test_a_host_that_cannot_start_still_ends_the_job(cluster):
    Job(cluster, f"mpiexec {CHAIN} -host n1,n2,nowhere true").ends(1, "cannot start the job on host nowhere")


if __name__ == "__main__":
    run_tests(globals(), at_once=6)
