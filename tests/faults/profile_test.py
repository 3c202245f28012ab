"""A job that has lost its first rank and revoked its world is still profiled and checked."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MPIEXEC, STARLING, PROGRAM = sys.argv[1:]
del sys.argv[1:]


def run(*options):
    command = [MPIEXEC, "--with-ft", "ulfm", *options, "-n", "5", PROGRAM, "--gtest_filter=Recovery.TwoRanksDie*"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


class AfterDeaths(unittest.TestCase):
    def test_the_profile_has_an_empty_entry_for_each_dead_rank(self):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "profile.json"
            result = run("--profile", str(file))
            self.assertEqual(result.returncode, 0, result.stderr)
            ranks = json.loads(file.read_text())["ranks"]
            self.assertEqual([each["rank"] for each in ranks], [0, 1, 2, 3, 4])
            self.assertEqual([each["rank"] for each in ranks if each["host"] == "(lost)"], [0, 3])
            self.assertEqual([each["rank"] for each in ranks if "MPIX_Comm_agree" in each["procedures"]], [1, 2, 4])
            report = subprocess.check_output([STARLING, "report", file], text=True)
            self.assertIn("MPIX_Comm_agree", report)
            self.assertNotIn("nan", report)

    def test_checking_finds_nothing(self):
        result = run("--check")
        self.assertEqual((result.returncode, result.stdout.count("a survivor has finalised")), (0, 3), result.stderr)


if __name__ == "__main__":
    unittest.main()
