"""Starling's libraries and commands use nothing that glibc 2.28 lacks, so they can be built for it.

A build binds each symbol to its newest version, so this looks up the oldest version that the C library has.

usage: c_library_test.py BUILD CC READELF
"""

import re
import subprocess
import sys
import unittest
from pathlib import Path

BUILD, CC, READELF = sys.argv[1:4]
del sys.argv[1:4]
SOURCES = Path(__file__).parents[2] / "src"
OLDEST_SUPPORTED = (2, 28)

# The C library's headers turn older functions into these.
RENAMED = re.compile(r"(f|l)?stat(at)?(64)?|__isoc23_\w+")
# The compiler's run time uses these if it was itself built for a C library that has them.
FROM_RUN_TIME = ("__libc_single_threaded", "_dl_find_object", "arc4random")


def versioned_symbols(file, undefined):
    table = subprocess.check_output([READELF, "-W", "--dyn-syms", file], text=True)
    for section, name, version in re.findall(r" (\w+) (\w+)@@?GLIBC_([\d.]+)", table):
        if (section == "UND") == undefined:
            yield name, tuple(map(int, version.split(".")))


def old_names():
    files = [
        subprocess.check_output([CC, f"-print-file-name={name}"], text=True) for name in ("libc.so.6", "libm.so.6")
    ]
    symbols = [symbol for file in files for symbol in versioned_symbols(file.strip(), undefined=False)]
    return {name for name, version in symbols if version <= OLDEST_SUPPORTED}


def binaries():
    for file in (*Path(BUILD, "bin").iterdir(), *Path(BUILD, "lib").rglob("*")):
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as stream:
                if stream.read(4) == b"\x7fELF":
                    yield file


class CLibrary(unittest.TestCase):
    def test_no_binary_needs_a_newer_symbol(self):
        old = old_names()
        used = [(file.name, *symbol) for file in binaries() for symbol in versioned_symbols(file, undefined=True)]
        self.assertIn(("libmpi_abi.so.1", "malloc"), [row[:2] for row in used])
        newer = [
            (file, name)
            for file, name, version in used
            if version > OLDEST_SUPPORTED and not (name in old or name in FROM_RUN_TIME or RENAMED.fullmatch(name))
        ]
        self.assertEqual(newer, [])

    def test_what_the_run_time_may_use_is_not_used_by_the_sources(self):
        files = [file for file in SOURCES.rglob("*") if file.suffix in (".c", ".h", ".cpp", ".hpp", ".txt")]
        users = {str(file.relative_to(SOURCES)) for file in files for name in FROM_RUN_TIME if name in file.read_text()}
        # This header has a form for a C library without the flag.
        self.assertEqual(users, {"base/lock.hpp"})


if __name__ == "__main__":
    unittest.main(verbosity=2)
