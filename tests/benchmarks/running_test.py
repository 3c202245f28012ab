"""Every row of the timing program gets the right data on Starling, and the driver runs it. No time is judged."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from benchmarks.driver.suites import SUITES

PREFIX = Path(os.environ["STARLING_PREFIX"])
SOURCES = Path(__file__).resolve().parents[2] / "src"
RANKS = {"crowded-collectives": [5], "crowd": [5], "growth": [2, 5]}


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


def timings(ranks, *arguments):
    return run(PREFIX / "bin" / "mpiexec", "-n", str(ranks), os.environ["TIMINGS"], *arguments)


def bench(*arguments):
    return run(sys.executable, "-B", "-m", "benchmarks.driver", "--prefix", PREFIX, *arguments)


class Running(unittest.TestCase):
    def test_every_row_runs_and_those_that_the_sources_cite_exist(self):
        rows = set()
        for suite in SUITES.keys() - {"applications"}:
            for ranks in RANKS.get(suite, [2]):
                result = timings(ranks, suite, "", "1", "0")
                self.assertEqual(result.returncode, 0, f"{suite}: {result.stderr}")
                rows.update(line.split()[0] for line in result.stdout.splitlines())
        self.assertEqual({row.partition("/")[0] for row in rows}, SUITES.keys() - {"applications", "start"})
        gpu_program = (SOURCES.parent / "benchmarks/gpu/main.c").read_text()  # The test gpu.timings runs it.
        rows.update(f"gpu/{name}" for name in re.findall(r'^    \{"([\w-]+)", ', gpu_program, re.MULTILINE))
        text = "".join(path.read_text() for path in SOURCES.rglob("*.[ch]pp"))
        cited = set(re.findall(r"(?:[a-z]+/)?(?:[a-z]+-)+\d+(?:B|KiB|MiB)\b", text))
        self.assertIn("pingpong-8B", cited)
        self.assertEqual(cited - rows - {row.partition("/")[2] for row in rows}, set())

    def test_the_program_refuses_what_it_cannot_run(self):
        for ranks, suite, complaint in (2, "pear", "no such suite"), (3, "pair", "is for 2 ranks"):
            result = timings(ranks, suite)
            self.assertEqual(result.returncode, 1)
            self.assertIn(complaint, result.stderr)

    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "the driver compiles without a sanitizer's run time")
    def test_the_driver_reports_the_chosen_rows(self):
        with tempfile.TemporaryDirectory() as folder:
            result = bench("pair", "net", "--no-peers", "--quick", "--rows", "stream-8B", "--output", folder)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(Path(folder, "results.md").read_text(encoding="utf-8").count("| stream-8B "), 2)
            rows = [line.split(",")[0] for line in Path(folder, "samples.csv").read_text().splitlines()]
            self.assertEqual(rows, ["row", "pair/stream-8B", "net/stream-8B"])

    def test_the_driver_explains_bad_arguments(self):
        for arguments, complaint in (
            (["pear"], "there is no suite 'pear'"),
            (["--rounds", "0"], "not a whole number"),
            (["--mpi", "mpich"], "not NAME=PREFIX"),
            (["--mpi", "a=x", "--mpi", "a=y"], "a name of its own"),
            (["--mpi", f"a={SOURCES}"], "not an MPI's prefix"),
        ):
            result = bench(*arguments)
            self.assertEqual(result.returncode, 2)
            self.assertIn(complaint, result.stderr)


if __name__ == "__main__":
    unittest.main(verbosity=2)
