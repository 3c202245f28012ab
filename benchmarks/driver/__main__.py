"""Runs the chosen suites, prints their tables, and writes results.md, samples.csv and the charts."""

import argparse
import csv
import functools
import importlib.util
import signal
import sys
import tempfile
from pathlib import Path

from . import tables
from .applications import NATIVE_LAUNCHER
from .arguments import parse_arguments
from .errors import BenchError
from .growth import growths
from .implementations import STARLING, Family, Mpi, compile_timings, find_peers, identify
from .jobs import measure, run_once
from .samples import Sample, compare
from .settings import CORES
from .suites import SUITES, Bench, Suite


def prepare(arguments: argparse.Namespace, scratch: Path) -> Bench:
    starling = identify(arguments.prefix, STARLING)
    if starling.family is not Family.STARLING:
        raise BenchError(f"--prefix must be Starling's, but {arguments.prefix} has {starling.family.value}")
    peers = [identify(place, name) for name, place in arguments.mpi]
    native = []
    if not arguments.no_peers:
        peers = peers or find_peers()
        if "applications" in arguments.suites and NATIVE_LAUNCHER.exists():
            native = [identify(NATIVE_LAUNCHER)]

    programs = {mpi: scratch / f"timings-{index}" for index, mpi in enumerate([starling, *peers])}
    if arguments.suites != ["applications"]:
        for mpi, program in programs.items():
            compile_timings(mpi, peers, program)
    return Bench(starling, peers, native, programs.__getitem__, arguments.rows, arguments.quick)


def section(suite: Suite, samples: list[Sample], mpis: list[Mpi]) -> str:
    if suite.name == "growth":
        body = tables.growth_table(growths(samples, CORES))
    else:
        body = tables.comparison_table(compare(samples), list(dict.fromkeys(mpi.name for mpi in mpis)))
    return f"## {suite.name}: {suite.summary} ({suite.unit})\n\n{body}"


def save(folder: Path, report: list[str], samples: list[Sample], mpis: list[Mpi]) -> None:
    (folder / "results.md").write_text("\n\n".join(report) + "\n", encoding="utf-8")
    with (folder / "samples.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(sample.row, sample.rival, sample.distance.value, sample.value) for sample in samples]
        csv.writer(file).writerows([("row", "mpi", "cores", "value"), *rows])
    written = ["results.md", "samples.csv"]
    if importlib.util.find_spec("matplotlib"):
        from .charts import draw_charts

        written += draw_charts(samples, mpis, folder)
    else:
        print(f"bench: there are no charts, because {sys.executable} has no matplotlib", file=sys.stderr)
    print(f"In {folder}: {', '.join(written)}")


def run_suites(arguments: argparse.Namespace, bench: Bench) -> bool:
    """Whether Starling finished every job. A peer's failure only leaves a gap, and a line in the report."""
    mpis = list({mpi.name: mpi for mpi in [*bench.peers, *bench.native, bench.starling]}.values())
    run = functools.partial(run_once, timeout=arguments.timeout)
    report = [tables.preamble(mpis, arguments.rounds)]
    print(report[0], end="\n\n", flush=True)
    samples: list[Sample] = []
    has_finished = True
    for suite in (SUITES[name] for name in arguments.suites):
        of_suite: list[Sample] = []
        notes: list[str] = []
        for job in suite.jobs(bench):
            found, failures = measure(job, arguments.rounds, run)
            of_suite += [sample for sample in found if bench.wants(sample.row)]
            notes += failures.values()
            has_finished &= STARLING not in failures
        if of_suite:
            report.append(section(suite, of_suite, mpis))
            print(report[-1], end="\n\n", flush=True)
        report += notes
        samples += of_suite
    if samples:
        save(arguments.output, report, samples, mpis)
    elif has_finished:
        hint = f": none of {', '.join(arguments.suites)} has one that begins with '{bench.rows}'" if bench.rows else ""
        raise BenchError(f"no row was measured{hint}")
    return has_finished


def main() -> int:
    arguments = parse_arguments(sys.argv[1:])
    # A job has a session of its own, so it must be stopped from here.
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="starling-bench-") as scratch:
            bench = prepare(arguments, Path(scratch))
            arguments.output.mkdir(parents=True, exist_ok=True)
            return 0 if run_suites(arguments, bench) else 1
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
