"""Which provider and adapter the ranks of one host open, from what the stand-in for libfabric offers."""

import os
import subprocess
import unittest


def run(*command: str, ranks: int = 2, **settings: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "STARLING_TRANSPORT": "fabric", **settings}
    environment.pop("FI_PROVIDER", None)
    job = [os.environ["MPIEXEC"], "-n", str(ranks), *command, os.environ["FABRIC_RANK"]]
    return subprocess.run(job, env=environment, capture_output=True, text=True, timeout=120, check=False)


class Choice(unittest.TestCase):
    def devices(self, *command: str, ranks: int = 2, **settings: str) -> list[str]:
        result = run(*command, ranks=ranks, **settings)
        self.assertEqual(result.returncode, 0, result.stderr)
        return [line.partition(": ")[2] for line in sorted(result.stdout.splitlines())]

    def test_the_next_provider_is_tried(self) -> None:
        self.assertEqual(self.devices(STAND_IN_FABRIC="verbs,psm3", STAND_IN_BROKEN="verbs"), ["psm3 mlx5_0"] * 2)

    def test_the_next_adapter_is_tried_before_the_next_provider(self) -> None:
        devices = self.devices(STAND_IN_FABRIC="verbs,psm3", STAND_IN_ADAPTERS="2", STAND_IN_BROKEN="mlx5_0")
        self.assertEqual(devices, ["verbs mlx5_1"] * 2)

    def test_buffers_that_cannot_be_registered_count_as_a_failure_to_open(self) -> None:
        self.assertEqual(self.devices(STAND_IN_FABRIC="cxi,psm3", STAND_IN_LOCKED_KIB="3000"), ["psm3 mlx5_0"] * 2)

    def test_the_best_offers_failure_is_the_one_reported(self) -> None:
        result = run(STAND_IN_FABRIC="verbs,psm3", STAND_IN_BROKEN="verbs,psm3")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("cannot open a domain (verbs;ofi_rxm on mlx5_0): No such device", result.stderr)

    def test_ranks_spread_over_equal_adapters(self) -> None:
        self.assertEqual(self.devices(STAND_IN_FABRIC="cxi", STAND_IN_ADAPTERS="2"), ["cxi cxi0", "cxi cxi1"])

    def test_a_named_adapter_serves_all_ranks(self) -> None:
        devices = self.devices(STAND_IN_FABRIC="cxi", STAND_IN_ADAPTERS="2", STARLING_INTERFACE="cxi1")
        self.assertEqual(devices, ["cxi cxi1"] * 2)

    def test_an_old_libfabric_serves(self) -> None:
        self.assertEqual(self.devices(STAND_IN_FABRIC="verbs", STAND_IN_FABRIC_VERSION="1.9"), ["verbs mlx5_0"] * 2)

    def test_one_that_is_too_old_is_named(self) -> None:
        result = run(STAND_IN_FABRIC="verbs", STAND_IN_FABRIC_VERSION="1.7")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("libfabric is version 1.7. Put 1.9 or later in LD_LIBRARY_PATH", result.stderr)


if __name__ == "__main__":
    unittest.main()
