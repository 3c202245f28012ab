"""`starling doctor` under launchers that are not Starling's."""

import contextlib
import os
import signal
import sys
from pathlib import Path

from doctor_runs import Doctor
from jobs import PATH, on_hosts, run_tests

sys.path.append(str(Path(__file__).resolve().parents[1] / "schedulers"))
from slurm import UNPACKED, exit_unless_found, start_slurm


def check_uneven_job(doctor):
    doctor.says("Hosts n[1-2]", "Links: 1 of 1 tested")
    assert [[rank["rank"] for rank in host["ranks"]] for host in doctor.report["hosts"]] == [[0, 1], [2]]
    # On a machine with one CPU, two ranks draw a warning.
    doctor.finds(*(["warning binding n1"] if os.cpu_count() == 1 else []))


@on_hosts(2)
def test_srun(cluster):
    variables = start_slurm(cluster)
    variables |= {"PATH": f"{PATH}:{variables['PATH']}", "TMPDIR": "/run"}
    for protocol in "pmix", "pmi2":
        check_uneven_job(Doctor(cluster, launcher=f"srun --mpi={protocol} -N2 -n3 -m plane=2", **variables))
    # The runner expects to find nothing left on the hosts, so Slurm's daemons are ended.
    for host in cluster.hosts:
        for process in host.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)


@on_hosts(2)
def test_hydra(cluster):
    check_uneven_job(Doctor(cluster, launcher="mpiexec.hydra -hosts n1:2,n2:1 -n 3"))


if __name__ == "__main__":
    exit_unless_found(UNPACKED / "sbin/slurmd-wlm")
    exit_unless_found("mpiexec.hydra")
    run_tests(globals(), at_once=2)
