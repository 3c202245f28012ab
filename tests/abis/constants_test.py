"""Every constant and size of each foreign ABI is what that implementation's installed header says.

One program that prints them is compiled with that header and with Starling's, and both are linked to Starling's
library, where a constant that is an address has a name.
"""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

PREFIX = Path(os.environ["PREFIX"])
LIBRARIES = {"mpich": "libmpi.so.12", "openmpi": "libmpi.so.40"}

# Debian's MPICH is of MPI 4.0, and was built without the last of these. Starling's header is MPICH 5's.
NEWER = {"mpich": {"MPI_VERSION", "MPI_INTEGER16"}, "openmpi": set()}
TYPES = ["Aint", "Count", "Offset", "Fint", "Status", "Comm", "Datatype", "Errhandler", "File", "Group", "Info"]
TYPES += ["Message", "Op", "Request", "Win", "T_enum", "T_cvar_handle", "T_pvar_handle", "T_pvar_session"]
LAYOUT = [f"sizeof(MPI_{name})" for name in TYPES]
LAYOUT += [f"offsetof(MPI_Status,MPI_{field})" for field in ("SOURCE", "TAG", "ERROR")]

PROGRAM = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
static void show(const char* name, long value) {
  Dl_info place;
  if (!dladdr((void*)value, &place)) printf("%s %ld\\n", name, value);
  else printf("%s %s\\n", name, place.dli_sname ? place.dli_sname : "private");
}
int main(void) {
"""


def compile_c(headers, text, *options):
    command = [
        os.environ["CC"],
        "-w",
        "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0",
        f"-I{headers}",
        "-xc",
        "-",
        "-xnone",
        *options,
    ]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def own_headers(abi):
    return PREFIX / "src/bindings/abis" / abi / "include"


def constants_in(headers):
    """Macros, enumerators and variables."""
    text = re.sub(r'"[^"\n]*"', "", compile_c(headers, "#include <mpi.h>\n", "-E", "-dD"))
    return set(re.findall(r"\bMPIX?_[A-Z0-9_]+\b", text)) - {"MPI_SOURCE", "MPI_TAG", "MPI_ERROR"}


def evaluate(abi, headers, expressions):
    library = PREFIX / "lib/starling" / abi / LIBRARIES[abi]
    body = "".join(f'show("{each}", (long)({each}));\n' for each in expressions)
    with tempfile.TemporaryDirectory() as folder:
        compile_c(headers, f"{PROGRAM}{body}}}", library, "-fPIC", f"-Wl,-rpath,{library.parent}", f"-o{folder}/show")
        return dict(line.split() for line in subprocess.check_output([f"{folder}/show"], text=True).splitlines())


class Constants(unittest.TestCase):
    maxDiff = None

    def compare(self, abi):
        headers = os.environ[f"{abi.upper()}_HEADERS"]
        names = sorted(constants_in(headers) & constants_in(own_headers(abi)) - NEWER[abi])
        self.assertGreater(len(names), 300)
        self.assertEqual(evaluate(abi, own_headers(abi), names + LAYOUT), evaluate(abi, headers, names + LAYOUT))

    def test_mpich(self):
        self.compare("mpich")

    def test_open_mpi(self):
        self.compare("openmpi")

    def test_open_mpi_handles_in_fortran(self):
        headers = Path(os.environ["OPENMPI_HEADERS"])
        text = (headers / "mpif-handles.h").read_text() + (headers / "mpif-io-handles.h").read_text()
        kinds = dict(re.findall(r"#define (\w+) \(\(MPI_(\w+)\)&", (own_headers("openmpi") / "mpi.h").read_text()))
        expected = {
            f"MPI_{kinds[name].replace('Datatype', 'Type')}_c2f({name})": value
            for name, value in re.findall(r"parameter \((\w+)=(\d+)\)", text)
            if name != "MPI_CXX_COMPLEX"  # An old name for MPI_CXX_FLOAT_COMPLEX.
        }
        self.assertGreater(len(expected), 100)
        # Debian's headers lack these. Open MPI 5.0's mpif-ext.h has the first three, and LOGICAL16 came after them.
        unlisted = ("MPIX_SHORT_FLOAT", "MPIX_C_SHORT_FLOAT_COMPLEX", "MPIX_CXX_SHORT_FLOAT_COMPLEX", "MPI_LOGICAL16")
        expected |= {f"MPI_Type_c2f({name})": str(index) for index, name in enumerate(unlisted, 74)}
        self.assertEqual(evaluate("openmpi", own_headers("openmpi"), expected), expected)

    def test_open_mpi_objects_have_the_sizes_that_executables_copy(self):
        def sizes(library):
            symbols = subprocess.check_output(["nm", "--dynamic", "--print-size", library], text=True)
            return {name: size for size, name in re.findall(r"^\w+ (\w+) [BD] (ompi_\w+)$", symbols, re.MULTILINE)}

        own = sizes(PREFIX / "lib/starling/openmpi/libmpi.so.40")
        peer = sizes(Path(os.environ["OPENMPI_HEADERS"]).parent / "lib/libmpi.so")
        shared = own.keys() & peer.keys()
        self.assertGreater(len(shared), 100)
        self.assertEqual({name: own[name] for name in shared}, {name: peer[name] for name in shared})


if __name__ == "__main__":
    unittest.main()
