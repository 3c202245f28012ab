"""The packages of `./dev package`, each installed in a scratch folder. This needs micromamba and conda-forge.

usage: dist_test.py DIST PORTABLE [TEST...]     PORTABLE is the folder that packaging/portable/prepare has made
"""

import gzip
import re
import sys
import unittest
from pathlib import Path

from workspace import Workspace

DIST, PORTABLE = (Path(argument).resolve() for argument in sys.argv[1:3])
del sys.argv[1:3]
CHECKOUT = Path(__file__).resolve().parents[2]
GLIBC = {"libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"}

DEADLOCK = """#include <mpi.h>
int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
"""
CRASH = """#include <mpi.h>
int main(void) {
  MPI_Init(NULL, NULL);
  __builtin_trap();
}
"""
SCRIPT = """from mpi4py import MPI
world = MPI.COMM_WORLD
ranks = world.allgather(world.rank)
if world.rank == 0:
    files = {line.split()[-1] for line in open("/proc/self/maps") if "/libmpi" in line}
    print(ranks, MPI.Get_library_version().split()[0], *files)
"""
TWO_NAMES = """from ctypes import CDLL
first, second = CDLL("libmpi.so.12"), CDLL("libmpich.so.12")
print(first.MPI_Init(None, None), second.MPI_Finalize())
"""


class Tarball(Workspace):
    def setUp(self):
        super().setUp()
        self.shell(f"tar xf '{DIST}'/starling-*.tar.gz && mv starling-*/ elsewhere", prefix=None)
        self.prefix = self.folder / "elsewhere"
        self.files = [path for path in self.prefix.rglob("*") if path.is_file() and not path.is_symlink()]

    def test_it_needs_only_glibc_2_28(self):
        binaries = " ".join(f"'{path}'" for path in self.files if path.read_bytes().startswith(b"\x7fELF"))
        needs = self.shell(f"readelf --version-info {binaries}", prefix=None)
        self.assertLessEqual(max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needs)), 28)
        self.assertNotRegex(needs, "GLIBC_(ABI|PRIVATE)")
        found = re.findall(r"(\S+) => (.*)", self.shell(f"ldd {binaries}", prefix=None))
        self.assertLessEqual({name for name, path in found if not path.startswith(str(self.prefix))}, GLIBC)

    def test_no_file_names_a_folder_of_the_build(self):
        for path in self.files:
            contents = gzip.decompress(path.read_bytes()) if path.suffix == ".mod" else path.read_bytes()
            self.assertEqual([folder for folder in (CHECKOUT, PORTABLE) if bytes(folder) in contents], [], path)

    def test_no_optional_part_is_left_out(self):
        report = self.shell("FI_PROVIDER='tcp;ofi_rxm' FI_TCP_IFACE=lo starling info", self.prefix)
        self.assertEqual(report.count("C and Fortran"), 3, report)
        self.assertRegex(report, r"fabric .*tcp;ofi_rxm")
        library = (self.prefix / "lib/libmpi_abi.so.1").read_bytes()
        for name in (b"PMIx_Init", b"HWLOC_SYNTHETIC"):
            self.assertTrue(name in library, name)

    def test_a_report_has_source_lines(self):
        # The first needs libbacktrace, and the second libdw.
        for name, source in (("stuck.c", DEADLOCK), ("crash.c", CRASH)):
            self.write({name: source})
            self.assertIn(f"{name}:4", self.shell(f"mpicc -g {name} && ! mpiexec -n 2 ./a.out", self.prefix))

    def test_this_machines_compilers_build_with_it(self):
        self.expect_cmake_to_find(self.prefix)


class WithMpi4py(Workspace):
    def create_environment(self, *packages):
        self.write({"script.py": SCRIPT})
        channels = f"-c '{DIST}/conda' -c conda-forge"
        self.shell(
            f"micromamba create -y -q -p ./conda {channels} python=3.12 mpi4py {' '.join(packages)}", prefix=None
        )
        return self.folder / "conda"

    def expect_mpi4py(self, command, prefix, ranks, library):
        self.assertEqual(self.shell(command, prefix), f"{list(range(ranks))} Starling {prefix}/lib/{library}\n")


class Conda(WithMpi4py):
    def expect_to_stand_in(self, name, library):
        prefix = self.create_environment("starling-mpi", name)
        self.expect_mpi4py("mpiexec -n 4 python script.py", prefix, 4, f"starling/{name}/{library}")
        self.expect_mpi4py("python script.py", prefix, 1, f"starling/{name}/{library}")

    def test_it_takes_the_place_of_mpich(self):
        self.expect_to_stand_in("mpich", "libmpi.so.12")

    def test_it_takes_the_place_of_open_mpi(self):
        self.expect_to_stand_in("openmpi", "libmpi.so.40")


class Wheel(WithMpi4py):
    def install(self, python):
        self.shell(f"'{python}' -m venv venv && venv/bin/pip install --no-index '{DIST}'/*.whl", prefix=None)
        return self.folder / "venv"

    def test_it_keeps_to_its_tag(self):
        verdict = self.shell(f"'{PORTABLE}/tools/bin/auditwheel' show '{DIST}'/*.whl", prefix=None)
        self.assertRegex(" ".join(verdict.split()), 'consistent with the following platform tag: "manylinux_2_28_')

    def test_a_binary_mpi4py_runs_on_it(self):
        # conda-forge's mpi4py stands in for the wheel, so that one source of packages is enough.
        base = self.create_environment("starling-mpi", "mpich")
        self.shell("micromamba remove -y -q -p ./conda --force starling-mpi mpich", prefix=None)
        prefix = self.install(base / "bin/python")
        self.shell("mv conda/lib/python3.12/site-packages/mpi4py venv/lib/python3.12/site-packages", prefix=None)
        self.expect_mpi4py("mpiexec -n 4 python script.py", prefix, 4, "starling/mpich/libmpi.so.12")
        self.expect_mpi4py("python script.py", prefix, 1, "libmpi.so.12")
        # This is how mpi4py's wheels find an MPI and choose their extension module.
        search = "python -c 'from mpi4py import _mpiabi; print(_mpiabi._get_mpiabi())'"
        self.assertEqual(self.shell(f"{search} && mpirun -n 1 {search}", prefix), "mpich\nmpich\n")

    def test_the_files_that_replace_its_links_work(self):
        prefix = self.install(PORTABLE / "tools/bin/python")
        self.expect_cmake_to_find(prefix)
        self.shell("mpif90 main.f90 -lmpifort -lmpi", prefix)
        self.expect_to_run("./a.out", prefix=prefix)
        self.write({"names.py": TWO_NAMES})
        self.assertEqual(self.shell("mpiexec -n 1 python names.py", prefix), "0 0\n")


unittest.main(verbosity=2)
