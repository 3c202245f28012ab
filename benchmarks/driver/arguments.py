"""The command line."""

import argparse
import math
from pathlib import Path

from .implementations import STARLING
from .suites import SUITES

BUILD = Path(__file__).resolve().parents[2] / "build"

DESCRIPTION = """\
Times Starling beside other MPIs, on a machine that should be otherwise idle, and draws charts.

The MPIs run the same program in turn, in a shuffled order, and a figure is a median. A speed-up is the best peer's
figure over Starling's. Rows for two ranks compare only batches during which the cores were equally far apart.
MPICH is left out of the suites that crowd the cores, because its ranks never yield one."""


def named_place(text: str) -> tuple[str, Path]:
    name, _, place = text.partition("=")
    if not name or not place:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=PREFIX, as in mpich=/opt/mpich")
    if name == STARLING:
        raise argparse.ArgumentTypeError(f"the name {STARLING} is kept for the one that --prefix gives")
    return name, Path(place).expanduser()


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 up")
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds above 0")
    return float(text)


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=DESCRIPTION,
        epilog="suites:\n" + "\n".join(f"  {suite.name:22}{suite.summary}" for suite in SUITES.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="the default is all")
    add(
        "--mpi",
        type=named_place,
        action="append",
        default=[],
        metavar="NAME=PREFIX",
        help="a peer: the prefix or the mpiexec of Open MPI, MPICH, Intel MPI or another Starling. It may be repeated. "
        "The default is those on PATH or at I_MPI_ROOT",
    )
    add("--no-peers", action="store_true", help="time Starling alone")
    add("--prefix", type=Path, default=BUILD, help="Starling's prefix; the default is build")
    add("--rows", default="", metavar="PREFIX", help="only rows that begin so, such as pingpong or net/stream-8B")
    add("--rounds", type=count, default=3, metavar="N", help="runs of each MPI; the default is 3")
    add("--timeout", type=seconds, default=120, metavar="SECONDS", help="for one run; the default is 120")
    add("--quick", action="store_true", help="one step of each row, once: this checks results, but times nothing well")
    add("--output", type=Path, default=BUILD / "bench", metavar="DIR", help="the default is build/bench")
    arguments = parser.parse_intermixed_args(words)

    for name in arguments.suites:
        if name not in SUITES:
            parser.error(f"there is no suite '{name}'. Choose from {', '.join(SUITES)}")
    if arguments.mpi and arguments.no_peers:
        parser.error("--mpi and --no-peers contradict each other")
    if len(dict(arguments.mpi)) < len(arguments.mpi):
        parser.error("each --mpi needs a name of its own")
    arguments.suites = list(dict.fromkeys(arguments.suites or SUITES))
    arguments.rounds = 1 if arguments.quick else arguments.rounds
    return arguments
