"""What a job says when the stand-in for libfabric delivers none of its packets."""

import os
import socket
import subprocess
import unittest

from choice_test import run


def send_first_message(scenario: str, provider: str, **settings: str) -> subprocess.CompletedProcess[str]:
    fabric = {"STARLING_TRANSPORT": "fabric", "STAND_IN_FABRIC": provider, "FI_PROVIDER": provider}
    environment = {**os.environ, **fabric, "STARLING_UNREACHABLE_TIMEOUT": "1", **settings}
    job = [os.environ["MPIEXEC"], "-n", "2", os.environ["SILENT_RANK"], scenario]
    return subprocess.run(job, env=environment, capture_output=True, text=True, timeout=120, check=False)


class Unreachable(unittest.TestCase):
    def test_mpiexec_ends_the_job_if_both_ranks_are_inside_mpi(self) -> None:
        for scenario, provider in (("wait", "verbs"), ("test", "efa")):
            with self.subTest(scenario):
                result = send_first_message(scenario, provider, STAND_IN_CUT_OFF="silently")
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stderr, r"rank 0 on \S+ cannot reach rank 1 on \S+: both have been inside MPI")

    def test_a_peer_that_computes_is_waited_for(self) -> None:
        result = send_first_message("compute", "verbs")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_the_job_ends_in_the_given_time_with_the_host_named(self) -> None:
        for provider in ("verbs", "efa"):
            with self.subTest(provider):
                result = run(STAND_IN_FABRIC=provider, STAND_IN_CUT_OFF="silently", STARLING_FABRIC_TIMEOUT="1")
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(f" on {socket.gethostname()}: it has not answered for 1 s", result.stderr)

    def test_a_first_packet_that_fails_names_the_host(self) -> None:
        result = run(STAND_IN_FABRIC="cxi", STAND_IN_CUT_OFF="with_errors")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(
            result.stderr, f"No route to host. There has been no answer from rank . on {socket.gethostname()}"
        )


if __name__ == "__main__":
    unittest.main()
