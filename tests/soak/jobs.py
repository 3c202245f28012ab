"""Random jobs of the soak program, and the commands that run them again."""

import os
import random
import shlex
from dataclasses import dataclass
from pathlib import Path

TRANSPORTS = {
    "shm": {},
    "tcp": {"STARLING_TRANSPORT": "tcp"},
    "fabric": {"STARLING_TRANSPORT": "fabric", "FI_PROVIDER": "tcp;ofi_rxm"},
}


def add_common_arguments(parser):
    parser.add_argument("build", type=lambda text: Path(text).resolve(), help="a build folder with the tests")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="the default is a random one")
    parser.add_argument("--transports", nargs="+", choices=TRANSPORTS, default=list(TRANSPORTS))


@dataclass
class Job:
    build: Path
    transport: str
    ranks: int
    variables: dict

    @classmethod
    def draw(cls, build, transport, most_ranks, choices):
        variables = {"MPI_TEST_SEED": str(choices.randrange(10**9)), **TRANSPORTS[transport]}
        if choices.random() < 0.4:
            variables["MPI_TEST_THREADS"] = "1"
        if choices.random() < 0.15:
            variables["STARLING_PROGRESS_THREAD"] = "1"
        if choices.random() < 0.3:
            variables["STARLING_LONG_MESSAGES"] = choices.choice(["ring", "direct"])
        # Two ranks have paths of their own, and on a small machine they alone have a core each.
        return cls(build, transport, 2 if choices.random() < 0.2 else choices.randint(2, most_ranks), variables)

    @property
    def command(self):
        program = self.build / "tests/soak/test_soak"
        return [str(self.build / "bin/mpiexec"), "-n", str(self.ranks), str(program), "--gtest_filter=Soak.*"]

    @property
    def environment(self):
        return os.environ | self.variables

    def __str__(self):
        settings = (f"{name}={shlex.quote(value)}" for name, value in self.variables.items())
        return f"{' '.join(settings)} {shlex.join(self.command)}"
