"""MPI_Alloc_mem under a control group's limit, whose files are laid over the real ones in a mount namespace.

usage: memory_limit_test.py MPIEXEC ALLOCATE
"""

import subprocess
import sys
import unittest

MPIEXEC, ALLOCATE = sys.argv[1:3]
del sys.argv[1:3]

LIMIT = """
mount -t tmpfs none /sys/fs/cgroup
cd /sys/fs/cgroup
mkdir memory
echo 268435456 | tee memory.max memory/memory.limit_in_bytes >memory/memory.memsw.limit_in_bytes
echo 0 >memory.swap.max
exec "$@"
"""


class MemoryLimit(unittest.TestCase):
    def test_a_block_beyond_the_limit_is_refused(self):
        if subprocess.run(["unshare", "--mount", "true"], check=False).returncode != 0:
            self.skipTest("this needs the right to make namespaces")
        for ranks in (1, 2):
            job = (MPIEXEC, "-n", str(ranks), ALLOCATE, "200", "300", "1")
            output = subprocess.check_output(["unshare", "--mount", "sh", "-ec", LIMIT, "-", *job], text=True)
            lines = sorted(output.splitlines())
            self.assertEqual(lines[ranks:], ["ok"] * 2 * ranks)
            for line in lines[:ranks]:
                self.assertRegex(line, "^no memory: .*314,572,800, .* control group allows only 268,435,456 bytes")


if __name__ == "__main__":
    unittest.main(verbosity=2)
