"""A short job on one host maps little of the library, and has the dynamic linker look for nothing else.

usage: footprint_test.py MPIEXEC PROGRAM ordered|unordered
"""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MPIEXEC, PROGRAM, LAYOUT = sys.argv[1:4]
del sys.argv[1:4]

# In bytes. Linux maps this much of a file around each page fault.
FAULT_AROUND = 64 * 1024
MOST_CODE = 30 * FAULT_AROUND


def run_first_rank(*wrapper):
    """Returns the text of the files that the wrapper has written."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([MPIEXEC, "-n", "1", *wrapper, PROGRAM, ":", "-n", "1", PROGRAM], cwd=folder, check=True)
        return "".join(path.read_text() for path in Path(folder).iterdir())


class Footprint(unittest.TestCase):
    @unittest.skipUnless(LAYOUT == "ordered", "this needs GNU ld")
    def test_the_code_that_runs_is_close_together(self):
        options = ["--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no"]
        profile = run_first_rank("valgrind", "-q", "--tool=callgrind", *options)
        parts = [part for part in profile.split("\nob=") if "libmpi_abi" in part.partition("\n")[0]]
        # Memcheck's reports need these names too.
        self.assertTrue(any("\nfn=starling::comm::initialize" in part for part in parts))
        addresses = re.findall(r"^0x(\w+) \d", "\n".join(parts), re.MULTILINE)
        blocks = {int(address, 16) // FAULT_AROUND for address in addresses}
        print(f"{len(blocks)} blocks of code")
        self.assertLessEqual(len(blocks) * FAULT_AROUND, MOST_CODE, "see cmake/LibraryLayout.cmake")

    def test_no_other_library_is_looked_for(self):
        unredirected = ["env", "-u", "LD_AUDIT", "-u", "LD_PRELOAD"]
        log = run_first_rank(*unredirected, "LD_DEBUG=libs", "LD_DEBUG_OUTPUT=loader")
        names = {name.partition(".")[0] for name in re.findall(r"find library=(\S+)", log)}
        # Before glibc 2.34, threads and dlopen had libraries of their own.
        self.assertEqual(names - {"libpthread", "libdl"}, {"libmpi_abi", "libc"})


if __name__ == "__main__":
    unittest.main(verbosity=2)
