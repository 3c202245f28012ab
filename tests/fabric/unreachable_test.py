"""What a job says when the stand-in for libfabric delivers none of its packets."""

import socket
import unittest

from choice_test import run


class Unreachable(unittest.TestCase):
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
