"""Copies what the tests on a real GPU need into one folder, which works on a machine with no compiler or network.

usage: kit.py make BUILD KIT
       kit.py is-current KIT      exits with 0 if the kit was made from these sources
"""

import hashlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
PROGRAMS = [
    "benchmarks/gpu_timings",
    "tests/gpu/driver/test_gpu_units",
    "tests/gpu/io/test_gpu_io",
    "tests/gpu/mpi/test_gpu",
    "tests/gpu/one_sided/test_gpu_one_sided",
    "tests/mpi/io/test_io",
    "tests/mpi/one_sided/test_one_sided",
    "tests/mpi/test_mpi",
    "tests/mpi/threads/test_threads",
    "tests/mpi/topology/test_topology",
]
PREFIX = ["bin/mpiexec", "bin/starling", "lib/libmpi_abi.so.1", "lib/starling/libstarling_audit.so"]
PREFIX += ["lib/starling/mpich/libmpi.so.12", "lib/starling/openmpi/libmpi.so.40"]

# The other machine's own C and C++ libraries serve, if they are no older than this one's.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|gcc_s|stdc\+\+)\.so")


def digest():
    """Of the compiled sources. The kit's scripts run from the repository."""
    whole = hashlib.sha256()
    for folder in ("src", "tests", "benchmarks"):
        for path in sorted((REPOSITORY / folder).rglob("*")):
            if path.suffix in (".c", ".cpp", ".h", ".hpp", ".in", ".txt"):
                whole.update(path.read_bytes())
    return whole.hexdigest()


def make(build, kit):
    shutil.rmtree(kit, ignore_errors=True)
    places = {name: name for name in PREFIX} | {name: f"bin/{Path(name).name}" for name in PROGRAMS}
    for name, place in places.items():
        (kit / place).parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["strip", "-o", kit / place, build / name], check=True)
    shutil.copytree(build / "lib/starling/python", kit / "lib/starling/python")
    needed = subprocess.run(["ldd", build / "bin/mpiexec"], capture_output=True, text=True, check=True).stdout
    for name, path in re.findall(r"(\S+) => (/\S+)", needed):
        if not SYSTEM_LIBRARY.match(name):
            shutil.copy(path, kit / "lib" / name)
    (kit / "digest").write_text(digest())


def main():
    match sys.argv[1:]:
        case ["make", build, kit]:
            make(Path(build), Path(kit))
        case ["is-current", kit]:
            stamp = Path(kit, "digest")
            sys.exit(not (stamp.exists() and stamp.read_text() == digest()))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
