"""Debian's LAMMPS, HPC Challenge and PETSc, unchanged, on Starling and on the Open MPI that they were built for.

Each gives two rows: the time from launch to exit, and that of the work alone, by the program's own clock.
"""

import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from .errors import BenchError
from .implementations import Mpi
from .jobs import Job, Outcome
from .samples import Distance, Sample
from .settings import Situation

INPUTS = Path(__file__).resolve().parent.parent / "applications"
NATIVE_LAUNCHER = Path("/usr/bin/mpiexec.openmpi")
RANKS = (2, 8)
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def number(text: str, pattern: str) -> float:
    if match := re.search(pattern, text, re.MULTILINE):
        return float(match[1])
    raise BenchError(f"its output lacks /{pattern}/")


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise BenchError(complaint)


def lammps_seconds(outcome: Outcome, ranks: int) -> float:
    require(abs(number(outcome.output, r"^drift (\S+)")) < 0.01, "the energy is not conserved")
    return number(outcome.output, rf"^Loop time of (\S+) on {ranks} procs for [1-9]")


def hpcc_seconds(outcome: Outcome, ranks: int) -> float:
    """The sum for the kernels that communicate and do a fixed amount of work."""
    path = outcome.folder / "hpccoutf.txt"
    report = path.read_text() if path.exists() else ""
    require(number(report, r"^CommWorldProcs=(\d+)") == ranks, "the ranks did not form one job")
    require(number(report, r"^Success=(\d+)") == 1 and "FAILED" not in report, "a kernel's result is wrong")
    timers = ["HPL_time", "PTRANS_time", "MPIRandomAccess_time", "MPIRandomAccess_LCG_time"]
    return sum(number(report, rf"^{timer}=(\S+)") for timer in timers)


def petsc_seconds(outcome: Outcome, ranks: int) -> float:
    require(number(outcome.output, r"^ranks (\d+)") == ranks, "the ranks did not form one job")
    require(number(outcome.output, r"^error (\S+)") < 1e-6, "the solution is wrong")
    return number(outcome.output, r"^seconds (\S+)")


def hpcc_files(ranks: int) -> dict[str, str]:
    rows = max(divisor for divisor in range(1, math.isqrt(ranks) + 1) if ranks % divisor == 0)
    return {"hpccinf.txt": Template((INPUTS / "hpccinf.txt").read_text()).substitute(rows=rows, columns=ranks // rows)}


@dataclass(frozen=True)
class Application:
    name: str
    package: str
    is_installed: bool
    command: list[str]
    checked_seconds: Callable[[Outcome, int], float]
    files: Callable[[int], dict[str, str]] = field(default=lambda _ranks: {})
    environment: dict[str, str] = field(default_factory=dict)

    def rows(self, ranks: int) -> tuple[str, str]:
        return f"applications/{self.name}-{ranks}-ranks", f"applications/{self.name}-{ranks}-ranks-work"

    def job(self, ranks: int, entrants: list[Mpi]) -> Job:
        def read(outcome: Outcome) -> list[Sample]:
            values = zip(self.rows(ranks), (outcome.seconds, self.checked_seconds(outcome, ranks)), strict=True)
            return [Sample(row, outcome.mpi.name, Distance.UNPROBED, value) for row, value in values]

        title = f"{self.name} on {ranks} ranks"
        environment = ONE_THREAD | self.environment
        return Job(title, Situation(ranks), entrants, lambda _: self.command, read, self.files(ranks), environment)


def catalogue() -> list[Application]:
    lammps, hpcc = Path("/usr/bin/lmp"), Path("/usr/bin/hpcc")
    # Debian keeps petsc4py outside Python's search path.
    petsc = max(Path("/usr/lib/petscdir").glob("petsc3*/*-real/lib/python3/dist-packages/petsc4py"), default=None)
    lammps_command = [str(lammps), "-log", "none", "-in", str(INPUTS / "liquid.lmp")]
    return [
        Application("lammps", "lammps", lammps.exists(), lammps_command, lammps_seconds),
        Application("hpcc", "hpcc", hpcc.exists(), [str(hpcc)], hpcc_seconds, files=hpcc_files),
        Application(
            "petsc",
            "python3-petsc4py-real",
            petsc is not None,
            ["/usr/bin/python3", str(INPUTS / "poisson.py")],
            petsc_seconds,
            environment={"PYTHONPATH": str(petsc.parent)} if petsc else {},
        ),
    ]


def application_jobs(entrants: list[Mpi], is_wanted: Callable[[str], bool]) -> list[Job]:
    jobs = []
    for application in catalogue():
        counts = [ranks for ranks in RANKS if any(map(is_wanted, application.rows(ranks)))]
        if application.is_installed:
            jobs += [application.job(ranks, entrants) for ranks in counts]
        elif counts:
            print(f"bench: {application.name} is left out: it needs Debian's {application.package}", file=sys.stderr)
    return jobs
