"""mpi.h and the library's symbols agree with each other, and with what the standard asks of both."""

import os
import re
import subprocess
import unittest
from pathlib import Path

PREFIX = Path(os.environ["PREFIX"])
HEADER = (PREFIX / "include/mpi.h").read_text()


def read_elf(option):
    return subprocess.check_output([os.environ["READELF"], "-W", option, PREFIX / "lib/libmpi_abi.so.1"], text=True)


class Interface(unittest.TestCase):
    def test_exports_are_the_declared_procedures(self):
        rows = (line.split() for line in read_elf("--dyn-syms").splitlines())
        defined = {row[7]: (row[4], row[1]) for row in rows if len(row) == 8 and row[6].isdigit()}
        declared = set(re.findall(r"^\w+ (P?MPIX?_\w+)\(", HEADER, re.MULTILINE))
        self.assertIn("MPI_Iallreduce_c", declared)
        self.assertEqual({name for name, (binding, _) in defined.items() if binding != "LOCAL"}, declared)
        for name in {name.removeprefix("P") for name in declared}:
            address = defined[name][1]
            self.assertEqual((defined[name], defined[f"P{name}"]), (("WEAK", address), ("GLOBAL", address)), name)

    def test_the_library_never_calls_an_mpi_name(self):
        relocations = read_elf("--relocs")
        self.assertIn("memcpy", relocations)
        self.assertNotIn("MPI_", relocations)

    def test_the_soname_and_no_cpp_run_time(self):
        dynamic = read_elf("--dynamic")
        self.assertIn("soname: [libmpi_abi.so.1]", dynamic)
        self.assertNotIn("libstdc++", dynamic)


if __name__ == "__main__":
    unittest.main()
