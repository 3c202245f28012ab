"""What ends a job across hosts, and what must not. The tests named "silence" each outlast the 15 s limit."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from hosts import wait_until
from jobs import MPIEXEC, Job, remains, run_tests, status_of

# The seconds within which docs/clusters.md says that a silent host is given up. Silence that is not a failure must last
# longer than this. The tests do not assert how soon a job ends, since a busy machine can delay that without bound.
AFTER_SILENCE = 20

# Each rank leaves a process outside its session, which ignores SIGTERM.
CHATTER = """-host n1,n2:2,n3 sh -c '(trap "" TERM; setsid sleep 600 &); exec cluster_rank chatter'"""


def parent_of(process):
    return int(status_of(process, "PPid"))


def chattering(cluster, options="", **variables):
    job = Job(cluster, f"exec mpiexec {options} {CHATTER}", **variables)
    return job, job.ranks(4)


def test_death_of_a_rank(cluster):
    job, ranks = chattering(cluster)
    os.kill(ranks[2], signal.SIGKILL)
    job.ends(137, "rank 2 on n2 was killed by signal 9")
    assert not any(name in ("sleep", "cluster_rank") for host in cluster.hosts for name in remains(host))


def test_death_of_a_daemon_with_another_below_it(cluster):
    job, ranks = chattering(cluster, "--fan-out 1")
    os.kill(parent_of(parent_of(ranks[1])), signal.SIGKILL)
    job.ends(1, "lost host n2")


def test_a_daemon_outlives_the_signals_that_slurm_sends_to_every_step(cluster):
    job = Job(cluster, "mpiexec -host n1,n2 cluster_rank chatter")
    daemon = parent_of(parent_of(job.ranks(2)[1]))
    for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM):
        os.kill(daemon, number)
    (job.folder / "stop").touch()
    job.ends()


def test_death_of_mpiexec(cluster):
    job, _ = chattering(cluster, "--fan-out 1")
    job.process.kill()
    job.ends(-signal.SIGKILL)


def test_unauthenticated_clients_at_the_ranks_listeners(cluster):
    job, ranks = chattering(cluster)
    listeners = subprocess.check_output(cluster["n2"].command("ss", "-Htlnp"), text=True).splitlines()
    assert not any("mpiexec" in line or "starling" in line for line in listeners)
    ports = [
        line.split()[3].rpartition(":")[2] for line in listeners if re.search(f"pid=({ranks[1]}|{ranks[2]}),", line)
    ]
    assert len(ports) == 2
    client = """if True:
        import random, socket, sys
        def call(port, junk):
            connection = socket.create_connection((sys.argv[1], int(port)), timeout=120)
            connection.sendall(junk)
            return connection
        silent = [call(port, b"half a"[: count % 7]) for port in sys.argv[2:] for count in range(100)]
        for port in sys.argv[2:]:
            for junk in (bytes(88), b"GET / HTTP/1.1\\r\\nHost: n2\\r\\n\\r\\n" * 4, random.Random(1).randbytes(4000)):
                try:
                    assert call(port, junk).recv(1) == b""
                except ConnectionResetError:
                    pass
        print("refused", flush=True)
        sys.stdin.read()"""
    command = cluster["n3"].command(sys.executable, "-c", client, cluster.address("n2"), *ports)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as intruder:
        assert intruder.stdout.readline() == "refused\n"
        (job.folder / "stop").touch()
        job.ends()


def test_command_lines_hold_nothing_of_the_job(cluster):
    """If they hold nothing of the job, they cannot leak a secret in any form."""
    job = Job(cluster, "exec mpiexec --fan-out 1 -host n1,n2,n3 cluster_rank chatter", TOKEN="private")
    job.ranks(3)
    ssh = "ssh -T -x -oBatchMode=yes -oConnectTimeout=15"
    expected = {
        "mpiexec --fan-out 1 -host n1,n2,n3 cluster_rank chatter",
        f"{ssh} n2 exec '{MPIEXEC}' --starling-daemon",
        f"{ssh} n3 exec '{MPIEXEC}' --starling-daemon",
        f"{MPIEXEC} --starling-daemon",
        "cluster_rank chatter",
    }
    processes = [each for host in cluster.hosts for each in host.processes() if status_of(each, "Name") != "sshd"]
    assert {Path(f"/proc/{each}/cmdline").read_text().replace("\0", " ").strip() for each in processes} == expected
    (job.folder / "stop").touch()
    job.ends()


def test_silence_on_the_link_that_only_ssh_uses(cluster):
    job = Job(cluster, "mpiexec -host n1,n2:2,n3 cluster_rank rest", STARLING_INTERFACE="eth1")
    job.ranks(4)
    cluster.cut("n2", "eth0")
    job.ends(1, "lost host n2: it has not answered for 15 s")


def test_silence_on_the_link_that_only_ranks_use(cluster):
    job, _ = chattering(cluster, STARLING_INTERFACE="eth1")
    cluster.cut("n3", "eth1")
    job.ends(1, "lost rank", "on n3")


def test_silence_between_living_ranks_ends_even_a_tolerant_job(cluster):
    job = Job(cluster, "mpiexec --with-ft ulfm -host n1,n2 cluster_rank survive", STARLING_INTERFACE="eth1")
    job.ranks(2)
    cluster.cut("n2", "eth1")
    job.ends(1, "although both are alive")


def test_silence_of_a_whole_host_in_the_middle_of_the_tree(cluster):
    job, _ = chattering(cluster, "--fan-out 1")
    cluster.cut("n2", "eth0")
    cluster.cut("n2", "eth1")
    job.ends(1, "n2")


def test_silence_of_a_host_before_the_login(cluster):
    cluster.cut("n3", "eth0")
    Job(cluster, "mpiexec -host n2,n3 true").ends(1, "cannot start the job on host n3", "ssh: connect to host n3")


def test_silence_of_a_stopped_rank_is_not_death(cluster):
    job = Job(cluster, "mpiexec -host n2,n3 cluster_rank stop-receiver")
    receiver = job.ranks(2)[1]
    wait_until(lambda: status_of(receiver, "State") == "T", "the receiver to stop")
    time.sleep(AFTER_SILENCE + 3)
    os.kill(receiver, signal.SIGCONT)
    job.ends()


def test_silence_of_a_suspended_job_is_not_death(cluster):
    job = Job(cluster, f"set -m; mpiexec --fan-out 1 {CHATTER} & set +m; until [ -e stop ]; do sleep 1; done; wait $!")
    ranks = job.ranks(4)
    mpiexec = parent_of(parent_of(ranks[0]))
    os.killpg(mpiexec, signal.SIGTSTP)
    wait_until(lambda: all(status_of(each, "State") == "T" for each in [mpiexec, *ranks]), "the job to stop")
    time.sleep(AFTER_SILENCE)
    os.killpg(mpiexec, signal.SIGCONT)
    (job.folder / "stop").touch()
    job.ends()


def test_silence_of_the_outputs_reader_is_not_death(cluster):
    script = f"set -o pipefail; mpiexec --fan-out 1 -host n2,n3 seq 2000000 | {{ sleep {AFTER_SILENCE + 3}; wc -l; }}"
    assert Job(cluster, script).lines() == ["4000000"]


if __name__ == "__main__":
    run_tests(globals(), at_once=12)
