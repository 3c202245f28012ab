"""The fabric across forks, finalisation and long computing. The checks are in lifetime_rank.cpp."""

import os
import subprocess
import unittest

# This shows the command a control group of 2 MiB with no swap, in either version's files.
IN_SMALL_GROUP = [
    "unshare",
    "--mount",
    "sh",
    "-ec",
    """mount -t tmpfs none /sys/fs/cgroup
    mkdir /sys/fs/cgroup/memory
    echo 0 > /sys/fs/cgroup/memory.swap.max
    for file in memory.max memory/memory.memsw.limit_in_bytes; do echo 2097152 > /sys/fs/cgroup/$file; done
    exec "$@"
    """,
    "sh",
]


class Lifetime(unittest.TestCase):
    def check(self, scenario: str, *wrapper: str, provider: str = "verbs", **settings: str) -> None:
        fabric = {"STARLING_TRANSPORT": "fabric", "STAND_IN_FABRIC": provider, "FI_PROVIDER": provider}
        job = [*wrapper, os.environ["MPIEXEC"], "-n", "2", os.environ["LIFETIME_RANK"], scenario]
        environment = {**os.environ, **fabric, **settings}
        result = subprocess.run(job, env=environment, capture_output=True, text=True, timeout=60, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_no_thread_outlives_finalize(self) -> None:
        self.check("pthread_exit")

    def test_each_last_finalize_empties_the_cache_and_each_session_has_one(self) -> None:
        self.check("sessions")

    def test_a_child_is_free_of_the_monitor(self) -> None:
        self.check("fork_twice")

    def test_a_child_has_the_buffers_under_fork_safety(self) -> None:
        for provider, name in (("verbs", "RDMAV_FORK_SAFE"), ("efa", "FI_EFA_FORK_SAFE"), ("cxi", "CXI_FORK_SAFE")):
            with self.subTest(name):
                self.check("read_in_child", provider=provider, **{name: "1"})

    def test_the_control_group_bounds_the_cache(self) -> None:
        if subprocess.run([*IN_SMALL_GROUP, "true"], capture_output=True, check=False).returncode != 0:
            self.skipTest("this needs a mount namespace, and so root")
        self.check("fill", *IN_SMALL_GROUP)

    def test_time_outside_mpi_does_not_count_towards_the_timeout(self) -> None:
        self.check("compute", STARLING_FABRIC_TIMEOUT="1")


if __name__ == "__main__":
    unittest.main()
