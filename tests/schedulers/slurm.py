#!/usr/bin/env python3
"""A real Slurm on test hosts, each a node of four CPUs, 4,000 MiB and two GPUs. Its daemons end with the hosts.

slurm.py COMMAND...     runs the command on n1 of two such nodes

It is the release that `./dev equip` has unpacked, unless TEST_SLURM_PREFIX names where another is installed.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "cluster"))
from hosts import CACHE, SKIPPED, Cluster, exit_unless_possible, wait_until

UNPACKED = CACHE / "slurm/usr"
PREFIX = Path(os.environ.get("TEST_SLURM_PREFIX", UNPACKED))
SUFFIX = "-wlm" if PREFIX == UNPACKED else ""

CONFIGURATION = """
ClusterName=test
SlurmctldHost=n1
SlurmUser=root
AuthInfo=socket=/run/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
TmpFS={folder}/tmp-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
GresTypes=gpu
SchedulerParameters=bf_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={nodes} CPUs=4 RealMemory=4000 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def exit_unless_found(program: str | Path) -> None:
    if not shutil.which(program):
        print(f"skipped: there is no {program}, which `./dev equip` installs")
        sys.exit(SKIPPED)


def start_slurm(cluster: Cluster) -> dict[str, str]:
    """Returns the variables that Slurm's commands need."""
    folder = cluster.folder
    # Without a TmpFS for each node, the pmix plug-in's folders collide.
    for name in ("state", *(f"{kind}-{node}" for kind in ("spool", "tmp") for node in cluster.names)):
        (folder / name).mkdir()
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, nodes=",".join(cluster.names)))
    (folder / "cgroup.conf").write_text(f"CgroupPlugin={'cgroup/v1' if PREFIX == UNPACKED else 'disabled'}\n")
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
    for number, device in enumerate(("/dev/null", "/dev/zero")):
        (folder / f"gpu{number}").symlink_to(device)
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    variables = {
        "SLURM_CONF": str(folder / "slurm.conf"),
        "PATH": f"{PREFIX}/bin:{folder}/sbin:{UNPACKED}/sbin:{os.environ['PATH']}",
    }

    def start(node: str, *words: str) -> None:
        command = cluster[node].command("setpriv", "--pdeathsig", "KILL", *words)
        with (folder / f"{node}-slurm.log").open("a") as log:
            streams = [(os.POSIX_SPAWN_DUP2, log.fileno(), stream) for stream in (1, 2)]
            os.posix_spawnp(command[0], command, os.environ | variables, file_actions=streams, setsid=True)

    def all_idle() -> bool:
        command = cluster["n1"].command("sinfo", "--noheader", "--Node", "--format=%t")
        states = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
        return states.stdout.split() == ["idle"] * len(cluster.names)

    # Newer releases refuse a credential that the same munged has already decoded for another node.
    for host in cluster.hosts:
        files = ("--socket=/run/munge.socket", "--pid-file=/run/munge.pid", "--seed-file=/run/munge.seed")
        start(host.name, "munged", "--foreground", "--force", f"--key-file={folder}/munge.key", *files)
        wait_until(Path(f"/proc/{host.pid}/root/run/munge.socket").exists, "munged")
    # The daemons know of GPUs only under their own names, and slurmd looks for slurmstepd only where installing the
    # package would have put it.
    (folder / "sbin").mkdir()
    for name in ("slurmctld", "slurmd", "slurmstepd"):
        (folder / "sbin" / name).symlink_to(PREFIX / f"sbin/{name}{SUFFIX}")
    start("n1", "slurmctld", "-D")
    for node in cluster.names:
        script = 'mount --bind "$0" /usr/sbin && exec slurmd -D'
        start(node, "unshare", "--mount", "sh", "-c", script, str(folder / "sbin"))
    wait_until(all_idle, "Slurm's nodes")
    return variables


if __name__ == "__main__":
    exit_unless_possible()
    exit_unless_found(UNPACKED / "sbin/slurmd-wlm")
    with Cluster(2) as two_nodes:
        environment = os.environ | start_slurm(two_nodes)
        sys.exit(subprocess.run(two_nodes["n1"].command(*sys.argv[1:]), env=environment, check=False).returncode)
