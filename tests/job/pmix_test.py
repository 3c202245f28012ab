"""What a rank's start asks of a PMIx server, counted by a stand-in for libpmix.

usage: pmix_test.py PROBE LIBRARY
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROBE, LIBRARY = sys.argv[1:3]
del sys.argv[1:3]
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(("PMI", "SLURM", "OMPI"))}


class Requests(unittest.TestCase):
    def requests(self, hosts, **variables):
        """Runs a rank on each of the hosts, checks that all learn them, and returns each rank's requests."""
        nodes = [[str(rank) for rank, host in enumerate(hosts) if host == node] for node in range(max(hosts) + 1)]
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        variables |= {
            "PMIX_NAMESPACE": "job",
            "LD_LIBRARY_PATH": str(Path(LIBRARY).parent),
            "STAND_IN_FOLDER": folder.name,
            "STAND_IN_NODES": ";".join(map(",".join, nodes)),
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        ranks = []
        for rank in range(len(hosts)):
            ranks.append(subprocess.Popen([PROBE], env=CLEAN | variables | {"PMIX_RANK": str(rank)}, **pipes))
            self.addCleanup(ranks[-1].kill)
        results = [process.communicate(timeout=120) for process in ranks]
        for output, errors in results:
            self.assertNotIn("starling:", errors)
            self.assertEqual(json.loads(output)["hosts"], hosts)
        return [errors.splitlines() for _, errors in results]

    def test_requests_do_not_grow_with_the_nodes(self):
        small, large = (self.requests([*range(nodes)] * 2) for nodes in (2, 9))
        self.assertEqual(max(map(len, large)), max(map(len, small)))

    def test_the_launchers_own_map_saves_a_fence(self):
        for requests in self.requests([0, 0, 1, 1, 2], STAND_IN_ANL_MAP="(vector,(0,2,2),(2,1,1))"):
            self.assertEqual(requests.count("request fence"), 2)
            self.assertNotIn("request resolve_nodes", requests)

    def test_with_an_old_library_only_rank_0_asks_about_each_node(self):
        requests = self.requests([0, 0, 1, 2, 1], STAND_IN_OLD="1")
        self.assertEqual([each.count("request resolve_peers") for each in requests], [3, 0, 0, 0, 0])


if __name__ == "__main__":
    unittest.main(verbosity=2)
