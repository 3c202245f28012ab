"""With each flag that changes kinds, and in each binding, a program works or gets an error that names the flag.

usage: kinds_test.py PREFIX COMPILER gfortran|flang [TEST...]
"""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
PREFIX, COMPILER = Path(sys.argv.pop(1)), sys.argv.pop(1)
GNU = sys.argv.pop(1) == "gfortran"
MPIF, MPI, MPI_F08 = BINDINGS = (77, 90, 2008)

# The scenarios of kinds.F90.
OF_REAL = {"real", "real4_as_real", "complex", "pair", "contiguous", "struct"}
WITHOUT_BUFFER = {"contiguous", "struct"}
SCENARIOS = OF_REAL | {"real8", "double", "integer", "integer8", "logical", "selected", "time"}

# For each set of flags, the scenarios that are refused without descriptors, and with mpi_f08's. The rest must work.
REFUSED = {
    "-fdefault-double-8": (set(), set()),
    "-fdefault-real-8 -fno-default-real-8": (set(), set()),
    "-fdefault-real-8 -fdefault-double-8": (OF_REAL, WITHOUT_BUFFER),
    "-fdefault-real-16": (OF_REAL | {"double"}, WITHOUT_BUFFER | {"pair"}),
    "-freal-4-real-8": (OF_REAL | {"selected"}, WITHOUT_BUFFER | {"selected"}),
    "-freal-8-real-4": ({"real8", "double", "selected"}, {"selected"}),
    "-freal-8-real-16": ({"real8", "double", "selected"},) * 2,
}
if os.uname().machine == "x86_64":
    REFUSED["-fdefault-real-10"] = (OF_REAL | {"double"}, OF_REAL - {"real4_as_real"} | {"double"})


class Kinds(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = scratch.name

    def attempt(self, *command, **variables):
        return subprocess.run(
            command, cwd=self.folder, env=os.environ | variables, capture_output=True, text=True, check=False
        )

    def build(self, binding, flags, driver=(PREFIX / "bin/mpifort",), libraries=()):
        sources = [HERE / "checks.f90", HERE / "kinds.F90"]
        options = ["-w", *(["-ffree-line-length-none"] if GNU else []), f"-DBINDING={binding}", *flags.split()]
        built = self.attempt(*driver, *options, *sources, *libraries)
        self.assertEqual(built.returncode, 0, built.stderr)
        return built.stderr

    def launch(self, scenario, **variables):
        return self.attempt(PREFIX / "bin/mpiexec", "-n", "2", "./a.out", scenario, **variables)

    def expect_right(self, scenario, **variables):
        result = self.launch(scenario, **variables)
        self.assertEqual((result.returncode, result.stderr), (0, ""), scenario)

    def expect_refusal(self, scenario, flags):
        result = self.launch(scenario)
        self.assertNotEqual(result.returncode, 0, scenario)
        self.assertNotIn("check failed", result.stdout, scenario)
        self.assertRegex(result.stderr, f"compiled with (\\S+ or )*{flags.split()[0]}\\b", scenario)

    def expect(self, flags, refused, scenarios=SCENARIOS):
        for scenario in sorted(scenarios):
            if scenario in refused:
                self.expect_refusal(scenario, flags)
            else:
                self.expect_right(scenario)


class AnyCompiler(Kinds):
    def test_default_real_8_alone(self):
        flags = "-fdefault-real-8"
        for binding in (MPIF, MPI):
            self.build(binding, flags)
            self.expect(flags, OF_REAL | {"double", "real_as_double"}, SCENARIOS | {"real_as_double"})
            self.assertIn("Add -fdefault-double-8", self.launch("double").stderr)
            for scenario in ("real4_as_real", "real_as_double"):
                self.expect_right(scenario, STARLING_FORTRAN_KINDS="ignore")
        self.build(MPI_F08, flags)
        self.expect(flags, WITHOUT_BUFFER, SCENARIOS | {"real_as_double"})

    def test_a_users_operation_never_gets_another_datatype(self):
        self.build(MPI_F08, "-fdefault-real-8")
        self.expect_refusal("user_real", "-fdefault-real-8")
        self.expect_right("user_real8")

    def test_a_buffer_that_is_not_read_decides_nothing(self):
        self.build(MPI_F08, "-fdefault-real-8")
        self.expect_right("unread_buffer")

    def test_each_refusal_is_explained_and_nothing_else(self):
        flags = "-fdefault-real-8"
        for binding in (MPI, MPI_F08):
            self.build(binding, flags)
            self.expect(flags, {"gather"} if binding == MPI else set(), {"gather", "ignored"})
            result = self.launch("twice")
            self.assertEqual((result.returncode, result.stderr.count(flags)), (0, 4), result.stderr)

    def test_default_integer_8(self):
        flags = "-fdefault-integer-8"
        for binding in BINDINGS:
            self.build(binding, flags)
            self.expect(flags, set() if binding == MPI_F08 else SCENARIOS)
            self.expect_right("integer8", STARLING_FORTRAN_KINDS="ignore")


class GnuFortran(Kinds):
    def test_flags_for_reals(self):
        for flags, refused in REFUSED.items():
            for binding in BINDINGS:
                with self.subTest(flags=flags, binding=binding):
                    self.build(binding, flags)
                    no_time = {"time"} if binding == MPIF and flags.startswith("-freal-8") else set()
                    self.expect(flags, refused[binding == MPI_F08] | no_time)

    def test_calls_without_an_interface(self):
        for flags in ("-fdefault-integer-8", "-finteger-4-integer-8"):
            built = self.attempt(PREFIX / "bin/mpifort", flags, HERE / "only_constants.f90")
            self.assertEqual(built.returncode, 0, built.stderr)
            self.expect_refusal("", flags)

    def test_integer_4_as_8(self):
        flags = "-finteger-4-integer-8"
        self.build(MPIF, flags)
        self.expect_refusal("real", flags)
        for binding in (MPI, MPI_F08):
            with self.assertRaisesRegex(AssertionError, f"with {flags}, MPI's INTEGER"):
                self.build(binding, flags)

    def test_the_flags_that_a_build_system_is_given_are_enough(self):
        compiling, linking = (
            self.attempt(PREFIX / "bin/mpifort", f"--showme:{topic}").stdout.split() for topic in ("compile", "link")
        )
        self.build(MPI, "-fdefault-real-8 -O2 -s", [COMPILER, *compiling], linking)
        self.expect_refusal("real", "-fdefault-real-8")

    def test_link_time_optimisation(self):
        flags = "-fdefault-real-8 -flto"
        for binding in (MPIF, MPI):
            self.assertIn("with -fdefault-real-8, -flto is turned off", self.build(binding, flags))
            self.expect_refusal("real", flags)

    def test_mpif_needs_no_flag_of_starlings(self):
        driver = [COMPILER, f"-I{PREFIX}/include", "-fallow-argument-mismatch"]
        libraries = [f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lstarling_fortran"]
        for flags, scenario in (
            ("-fdefault-integer-8", "real"),
            ("-fdefault-real-8 -O2 -s -Wl,--gc-sections", "real"),
            ("-fdefault-real-16 -fno-underscoring", "double"),
            ("-fdefault-real-8 -fsecond-underscore", "real"),
            ("-freal-4-real-8", "real"),
            ("-freal-8-real-4", "time"),
        ):
            self.build(MPIF, flags, driver, libraries)
            self.expect_refusal(scenario, flags)


class Flang(Kinds):
    def test_the_flag_is_found_when_linking(self):
        flags = "-fdefault-real-8 -fdefault-double-8"
        self.assertIn("link with that flag too", self.build(MPI, f"{flags} -c"))
        linked = self.attempt(PREFIX / "bin/mpifort", *flags.split(), "checks.o", "kinds.o")
        self.assertEqual((linked.returncode, linked.stderr), (0, ""))
        self.expect(flags, OF_REAL)


if __name__ == "__main__":
    unittest.main(defaultTest=["AnyCompiler", "GnuFortran" if GNU else "Flang"])
