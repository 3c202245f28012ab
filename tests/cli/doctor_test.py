"""`starling doctor` on one host. tests/cluster/doctor_test.py has the links."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

STARLING = Path(os.environ["STARLING"]).resolve()
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(("STARLING_", "FI_", "SLURM"))}


class Doctor(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.file = self.folder / "report.json"

    def doctor(self, *launcher, **variables):
        # The machine's own fabric, if it has one, must not decide the result.
        return subprocess.run(
            [*launcher, STARLING, "doctor", "-o", self.file],
            cwd=self.folder,
            env=CLEAN | {"STARLING_FABRIC": "off"} | variables,
            capture_output=True,
            text=True,
            check=False,
        )

    def report(self):
        return json.loads(self.file.read_text(encoding="ascii"))

    def faults(self):
        return [finding["check"] for finding in self.report()["findings"] if finding["severity"] == "fault"]

    def test_alone_it_describes_the_host_and_leaves_nothing_behind(self):
        result = self.doctor("sh", "-c", 'ulimit -n 900 && exec "$@"', "-")
        self.assertEqual((result.returncode, result.stderr, self.faults()), (0, "", []))
        self.assertIn(f"Host {os.uname().nodename}\n", result.stdout)
        self.assertRegex(result.stdout, r"transport +tcp\n")
        self.assertIn("900 descriptors", result.stdout)
        self.assertTrue(self.report()["finished"])
        self.assertEqual(self.report()["hosts"][0]["ranks"][0]["cpus"], sorted(os.sched_getaffinity(0)))
        self.assertEqual(list(self.folder.iterdir()), [self.file])

    def test_every_rank_reports_its_binding(self):
        cpu = min(os.sched_getaffinity(0))
        launcher = (STARLING.with_name("mpiexec"), "-n", "3", "--bind-to", "none", "taskset", "-c", str(cpu))
        self.assertIn("3 ranks share 1 CPU", self.doctor(*launcher).stdout)
        ranks = self.report()["hosts"][0]["ranks"]
        self.assertEqual([(rank["rank"], rank["cpus"]) for rank in ranks], [(rank, [cpu]) for rank in range(3)])

    def test_bad_settings_are_faults(self):
        result = self.doctor(STARLING_INTERFACE="nowhere0", STARLING_ON_DEADLOCK="shrug", STARLING_TRANSPROT="tcp")
        self.assertEqual((result.returncode, self.faults()), (1, ["setting", "no-network"]))
        self.assertIn("STARLING_TRANSPROT looks like a misspelt STARLING_TRANSPORT", result.stdout)

    def test_only_listed_variables_are_recorded(self):
        names = ("TOKEN", "SLURM_JWT", "FI_OPX_UUID", "STARLING_LAUNCHER_EXEC", "STARLING_SITE_KEY", "STARLING_CC")
        result = self.doctor(**dict.fromkeys(names, "hunter2"), OMP_NUM_THREADS="7")
        self.assertNotIn("hunter2", result.stdout + result.stderr + self.file.read_text())
        self.assertNotIn("card", self.file.read_text())
        self.assertEqual(
            self.report()["hosts"][0]["variables"],
            {
                "OMP_NUM_THREADS": "7",
                "STARLING_CC": "(set)",
                "STARLING_FABRIC": "off",
                "STARLING_LAUNCHER_EXEC": "(set)",
            },
        )

    def test_a_name_with_control_characters_stays_text(self):
        self.folder /= os.fsdecode(b"\x1b[2J\n\xff")
        self.folder.mkdir()
        self.assertIn("\\u001b[2J", self.doctor().stdout)
        self.assertTrue(self.report()["hosts"][0]["folder"]["path"].endswith("\x1b[2J\n\ufffd"))

    def test_a_task_that_cannot_join_its_job_still_describes_its_host(self):
        for local_rank in 0, 1:
            result = self.doctor(SLURM_STEP_NUM_TASKS="2", SLURM_PROCID="1", SLURM_LOCALID=str(local_rank))
            self.assertEqual((result.returncode, "locked memory" in result.stdout), (1, local_rank == 0))
            self.assertIn("--mpi=pmix", result.stderr)

    def test_a_file_that_cannot_be_written_is_an_error(self):
        self.file = self.folder / "missing/report.json"
        result = self.doctor(STARLING.with_name("mpiexec"), "-n", "2")
        self.assertEqual((result.returncode, result.stderr.count(f"cannot write {self.file}")), (1, 1))
        self.assertIn("\nLinks\n", result.stdout)
        self.assertNotIn("MPI_Finalize", result.stderr)

    def test_a_low_limit_on_files_is_a_fault(self):
        result = self.doctor("sh", "-c", 'ulimit -f 40 && exec "$@"', "-", STARLING.with_name("mpiexec"), "-n", "2")
        self.assertEqual(result.returncode, 1)
        self.assertIn("no-network", self.faults())
        self.assertIn("`ulimit -f` is too low", self.file.read_text())

    def test_a_bad_setting_that_keeps_the_network_shut_is_one_fault(self):
        self.doctor(STARLING_TRANSPORT="pigeon")
        self.assertEqual(self.faults(), ["setting"])


if __name__ == "__main__":
    unittest.main(verbosity=2)
