"""mpiexec in allocations of PBS, LSF, Grid Engine and Flux, whose commands are stand-ins, on three test hosts."""

import json
import os
import shlex
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "cluster"))
from hosts import wait_until
from jobs import Job, run_tests, status_of

WHERE = "sh -c 'echo $STARLING_RANK $(hostname) ${CUDA_VISIBLE_DEVICES-none}'"
ODD_FOLDER = 'it\'s $(touch run) "a";*'


class Allocation:
    """A batch job's variables, with the stand-in for its scheduler's command in `folder`."""

    def __init__(self, cluster, command, folder="."):
        self.cluster = cluster
        self.folder = Path(tempfile.mkdtemp(dir=cluster.folder))
        self.command = self.folder / folder / command
        self.command.parent.mkdir(parents=True, exist_ok=True)
        stand_in = shlex.join([sys.executable, "-B", str(Path(__file__).with_name("stand_ins.py")), command])
        self.command.write_text(f'#!/bin/sh\nexec {stand_in} "$@"\n')
        self.command.chmod(0o755)
        self.variables = {
            "HOME": str(cluster.home),
            "STAND_IN_LOG": self.file("log", ""),
            "STAND_IN_HOSTS": json.dumps({host.name: host.command(folder=Path("/")) for host in cluster.hosts}),
        }

    def file(self, name, text):
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def job(self, script, **variables):
        script = f'PATH={self.folder}:$PATH; mkdir "$1"; cd "$1"; {script}'
        return Job(self.cluster, script, ODD_FOLDER, **(self.variables | variables))

    def tasks(self):
        return [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]

    def started_hosts(self):
        return sorted(task[0] for task in self.tasks())

    def secret_files(self):
        return list(self.cluster.folder.rglob(".starling-*"))


def pbs(cluster, nodes="n1.site\nn1.site\nn2.site\nn2.site\nn3.site\nn3.site\n"):
    with (cluster.folder / "hosts").open("a") as hosts:
        hosts.writelines(f"{cluster.address(name)} {name}.site\n" for name in cluster.names)
    allocation = Allocation(cluster, "pbs_tmrsh", "pbs/bin")
    allocation.variables |= {
        "PBS_JOBID": "1.server",
        "PBS_ENVIRONMENT": "PBS_BATCH",
        "PBS_EXEC": str(allocation.folder / "pbs"),
        "PBS_NODEFILE": allocation.file("nodes", nodes),
    }
    return allocation


def lsf(cluster):
    allocation = Allocation(cluster, "blaunch")
    allocation.variables |= {"LSB_JOBID": "1", "LSB_MCPU_HOSTS": "n1 2 n2 2 n3 2 "}
    return allocation


def grid_engine(cluster):
    allocation = Allocation(cluster, "qrsh", "bin/lx-amd64")
    lines = "".join(f"{name} 2 all.q@{name} UNDEFINED\n" for name in cluster.names)
    allocation.variables |= {"SGE_ROOT": str(allocation.folder), "ARC": "lx-amd64"}
    allocation.variables |= {"JOB_ID": "1", "NSLOTS": "6", "PE_HOSTFILE": allocation.file("pe_hosts", lines)}
    return allocation


def flux(cluster):
    allocation = Allocation(cluster, "flux")
    allocation.variables["FLUX_URI"] = "local:///run/flux"
    return allocation


def test_each_scheduler_starts_the_daemons_of_its_whole_allocation(cluster):
    for scheduler in (pbs, lsf, grid_engine, flux):
        allocation = scheduler(cluster)
        job = allocation.job(f"mpiexec --fan-out 1 {WHERE}")
        assert job.lines() == ["0 n1 none", "1 n1 none", "2 n2 2", "3 n2 2", "4 n3 3", "5 n3 3"], scheduler
        assert allocation.started_hosts() == ["n2", "n3"]
        assert not allocation.secret_files()
        assert not list(cluster.folder.rglob("run"))


def test_messages_and_streams_pass_although_pbs_carries_none(cluster):
    allocation = pbs(cluster, "n2.site\r\n\r\n\tn3.site \r\nn2.site\r\n")
    assert len(allocation.job("mpiexec cluster_rank").lines()) == 3
    allocation.job("head -c 3000000 /dev/urandom >data; mpiexec cat <data | cmp - data").ends()
    allocation.job("mpiexec fake_rank 1:raise=9 hang").ends(137, "rank 1 on n3.site")


def test_named_hosts_are_started_by_the_scheduler_only_if_all_are_its_own(cluster):
    allocation = pbs(cluster, "n1.site\nn2.site\n")
    assert allocation.job(f"mpiexec -host n2 {WHERE}").lines() == ["0 n2 2"]
    assert allocation.job(f"mpiexec -host n2,n3 {WHERE}").lines() == ["0 n2 none", "1 n3 none"]
    assert allocation.job(f"mpiexec --launcher-exec ssh -host n2 {WHERE}").lines() == ["0 n2 none"]
    assert allocation.started_hosts() == ["n2"]


def test_ssh_is_used_without_the_schedulers_command_or_after_it_fails(cluster):
    allocation = grid_engine(cluster)
    job = allocation.job(f"mpiexec -ppn 1 {WHERE}", STAND_IN_LOOSE="1")
    job.ends(0, "warning: host n", "is reached by ssh", "qrsh exited with code 1", "didn't accept task")
    assert sorted(job.output.splitlines()) == ["0 n1 none", "1 n2 none", "2 n3 none"]

    job = allocation.job("mpiexec true", PE_HOSTFILE=allocation.file("more", "n9 1\n"))
    job.ends(1, "cannot start the job on host n9: qrsh exited", "After that, ssh exited with code 255")

    allocation.command.unlink()
    assert len(allocation.job(f"mpiexec {WHERE}").lines()) == 6


def test_one_shared_folder_is_enough_for_the_secret(cluster):
    allocation = lsf(cluster)
    # Each host has a /run of its own.
    assert allocation.job(f"cd /run; mpiexec -host n2 {WHERE}").lines() == ["0 n2 2"]
    assert allocation.job(f"HOME=/proc mpiexec -host n2 {WHERE}").lines() == ["0 n2 2"]
    allocation.job("cd /run; HOME=/run mpiexec -host n2 true").ends(0, "reached by ssh", "shares neither")
    allocation.job("cd /proc; HOME=/proc mpiexec -host n2 true").ends(0, "reached by ssh", "takes a private file")


def test_the_secret_is_private_and_goes_with_an_interrupted_start(cluster):
    allocation = lsf(cluster)
    allocation.command.write_text('#!/bin/sh\necho "$@" >>"$STAND_IN_LOG"; exec sleep 600\n')
    job = allocation.job("exec mpiexec -host n2 true")
    log = allocation.folder / "log"
    wait_until(log.read_text, "blaunch")
    assert [file.stat().st_mode & 0o777 for file in allocation.secret_files()] == [0o400] * 2
    assert allocation.secret_files()[0].read_text()[:16] not in log.read_text()
    job.process.terminate()
    job.ends(-15)
    assert not allocation.secret_files()


def test_a_daemon_refuses_a_secret_that_others_can_read(cluster):
    allocation = lsf(cluster)
    allocation.command.write_text(allocation.command.read_text().replace("exec", "chmod a+r .starling-*; exec", 1))
    allocation.job("HOME=/proc mpiexec -host n2 true").ends(0, "reached by ssh", "is not a private file of this user")


def test_ranks_get_a_signal_once_whichever_processes_the_scheduler_sends_it_to(cluster):
    catches = " ".join(f"catch={number.value}" for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM))
    job = pbs(cluster).job(f"exec mpiexec -host n2:2 fake_rank {catches} say=waits flush hang")
    wait_until(lambda: job.output.count("waits") == 2, "the ranks")
    tree = sorted(process for process in cluster["n2"].processes() if status_of(process, "Name") != "sshd")
    (daemon,) = (process for process in tree if status_of(process, "Name") == "mpiexec")
    group = [process for process in tree if os.getpgid(process) == os.getpgid(daemon)]
    for round_number, (number, processes) in enumerate(
        (
            (signal.SIGUSR1, [daemon]),
            (signal.SIGUSR1, tree),
            (signal.SIGUSR1, group),
            (signal.SIGUSR2, [job.process.pid, *reversed(tree)]),
            (signal.SIGTERM, [daemon]),
        ),
        start=1,
    ):
        for process in processes:
            os.kill(process, number)
        expected = 2 * round_number
        wait_until(lambda expected=expected: job.output.count("signalled") >= expected, f"signal {round_number}")
        time.sleep(0.4)  # A second signal would come after 0.25 s.
        assert job.output.count("signalled") == expected, round_number
    job.process.kill()
    job.ends(-9)


def test_a_signal_for_the_ranks_does_not_end_mpiexec_while_it_asks_the_scheduler(cluster):
    allocation = flux(cluster)
    warn = '[ "$1" = exec ] || { kill -USR1 $PPID; kill -USR2 $PPID; }\nexec '
    allocation.command.write_text(allocation.command.read_text().replace("exec ", warn, 1))
    assert allocation.job("mpiexec -ppn 1 grep SigBlk /proc/self/status").lines() == ["SigBlk:\t" + "0" * 16] * 3


def test_an_allocation_that_cannot_be_read_is_reported(cluster):
    allocation = pbs(cluster, "n1\r\n\r\nn2 n3\r\n")
    allocation.job("mpiexec true").ends(2, 'nodes, line 3: "n3" is not understood')
    allocation.job("mpiexec -host n2 true").ends(0, "warning: ", "line 3", "reached by ssh")
    allocation.job("mpiexec -host localhost true").ends()
    job = allocation.job("mpiexec hostname", PBS_NODEFILE="/absent")
    assert job.ends(0, "warning: cannot read the PBS allocation", "/absent", "on this host alone").output == "n1\n"
    job = flux(cluster).job("mpiexec hostname", STAND_IN_OWNER="500")
    assert job.ends(0, "warning: cannot read the Flux allocation", "another user").output == "n1\n"


if __name__ == "__main__":
    run_tests(globals(), at_once=3)
