"""The registration cache's thread neither hides a deadlock nor is confused with a thread of the program's."""

import os
import subprocess
import unittest


def run(*arguments: str, **settings: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "STARLING_TRANSPORT": "fabric", "STAND_IN_FABRIC": "verbs", **settings}
    environment.pop("FI_PROVIDER", None)
    job = [os.environ["MPIEXEC"], "-n", "2", os.environ["DEADLOCKED_RANK"], *arguments]
    return subprocess.run(job, env=environment, capture_output=True, text=True, timeout=60, check=False)


class Deadlock(unittest.TestCase):
    def test_it_is_proved_and_ended(self) -> None:
        for progress_thread in ("0", "1"):
            with self.subTest(progress_thread):
                result = run(STARLING_PROGRESS_THREAD=progress_thread)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn("deadlock", result.stderr)
                self.assertIn("MPI_Recv", result.stderr)

    def test_a_thread_that_computes_keeps_the_job_alive(self) -> None:
        result = run("latecomer")
        self.assertEqual(result.returncode, 0, result.stderr)


if __name__ == "__main__":
    unittest.main()
