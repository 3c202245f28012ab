"""mpiexec and `starling env` make programs load Starling, whichever way they ask for their MPI."""

import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

PREFIX = Path(os.environ["PREFIX"])
PROGRAMS = Path(os.environ["PROGRAMS"])
OPEN_MPI = Path(os.environ["OPENMPI_HEADERS"]).parent / "lib"
TITLES = {"mpich": "MPICH ABI", "openmpi": "Open MPI ABI", "standard": "standard ABI"}


class Redirection(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name

    def run_shell(self, script, succeeds=True):
        """Returns standard output and standard error."""
        environment = os.environ | {"PATH": f"{PREFIX}/bin:{PROGRAMS}:{os.environ['PATH']}"}
        result = subprocess.run(
            ["sh", "-ec", f"exec 2>&1; {script}"],
            cwd=self.folder,
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
            timeout=120,
            check=False,
        )
        self.assertEqual(result.returncode == 0, succeeds, result.stdout)
        return result.stdout

    def make_library(self, name):
        """The library stands in for another implementation's, and only says that it was loaded."""
        source = 'int MPI_Get_library_version(char* text, int* n) { __builtin_strcpy(text, "Other"); return *n = 5; }'
        self.run_shell(f"echo {shlex.quote(source)} | $CC -xc - -shared -fPIC -Wl,-soname,{name} -o {name}")

    def test_each_abi_spawns(self):
        for abi, title in TITLES.items():
            output = self.run_shell(f"mpiexec -n 2 greeter_{abi} spawn")
            self.assertRegex(output, rf"job: 2 of Starling .*{title}")
            self.assertRegex(output, rf"child: 1 of Starling .*{title}")

    def test_through_a_script(self):
        self.assertRegex(self.run_shell("mpiexec -n 2 sh -c greeter_mpich"), "^job: 2 of Starling")

    def test_abis_mix_in_a_job(self):
        output = self.run_shell("mpiexec greeter_mpich : greeter_openmpi : greeter_standard")
        self.assertRegex(output, "^job: 3 of Starling")

    def test_despite_an_rpath(self):
        source = "int MPI_Get_library_version(char*, int*), puts(const char*), n; char text[8192];"
        source += "int main(void) { MPI_Get_library_version(text, &n); return puts(text) < 0; }"
        for name, title in zip(("libmpi.so.12", "libmpi.so.40", "libmpi_abi.so.1"), TITLES.values(), strict=True):
            self.make_library(name)
            self.run_shell(f"echo '{source}' | $CC -xc - -xnone {name} -Wl,--disable-new-dtags,-rpath,'$ORIGIN'")
            self.assertIn(title, self.run_shell("mpiexec ./a.out"))
            self.assertEqual(self.run_shell("mpiexec --no-redirect ./a.out"), "Other\n")

    def test_a_program_may_name_the_cxx_library_of_mpich(self):
        source = Path(__file__).with_name("greeter.c")
        libraries = "-Wl,--no-as-needed -lmpichcxx -lmpich"
        self.run_shell(f"$CC -I$MPICH_HEADERS {source} {libraries}")
        self.assertRegex(self.run_shell("mpiexec -n 2 ./a.out"), "^job: 2 of Starling")

    def test_dlopen_by_any_name(self):
        self.make_library("libmpi.so.12.6.0")
        self.run_shell("ln -s libmpi.so.12.6.0 libmpi.so")
        for name, abi in [
            ("libmpi.so.12", "mpich"),
            ("libmpich.so.12", "mpich"),
            ("libmpicxx.so.12", "mpich"),
            ("libmpi.so.40", "openmpi"),
            ("libmpi_abi.so.1", "standard"),
            (f"{OPEN_MPI}/libmpi.so", "openmpi"),
            ("./libmpi.so.12.6.0", "mpich"),
            ("libmpi.so", "mpich"),
        ]:
            self.assertIn(TITLES[abi], self.run_shell(f"LD_LIBRARY_PATH=$PWD mpiexec opener {name}"), name)

    def test_the_flag_reaches_spawned_jobs_and_undoes_an_inherited_redirection(self):
        self.assertEqual(self.run_shell("mpiexec --no-redirect printenv STARLING_REDIRECT"), "0\n")
        self.assertRegex(self.run_shell("mpiexec mpiexec --no-redirect opener libmpi.so.40"), "^Open MPI")
        self.assertIn("must be one of: 1, 0", self.run_shell("STARLING_REDIRECT=off mpiexec true", succeeds=False))

    def test_a_program_that_is_linked_to_starling_is_left_alone(self):
        source = "int MPI_Finalized(int*), n; char* getenv(const char*); int main(void) { MPI_Finalized(&n); return "
        source += 'getenv("LD_AUDIT") || getenv("GLIBC_TUNABLES"); }'
        self.run_shell(f"echo '{source}' > main.c; mpicc -w main.c; unset GLIBC_TUNABLES; mpiexec ./a.out")
        self.run_shell("mpiexec env NAME=value ./a.out")
        self.run_shell("mpiexec sh -c 'exec ./a.out'", succeeds=False)

    def test_memcheck_finds_nothing_in_a_redirected_program(self):
        self.assertEqual(self.run_shell("mpiexec valgrind -q --error-exitcode=1 true"), "")

    def test_a_launcher_within_a_rank_has_a_job_of_its_own(self):
        self.assertRegex(self.run_shell("mpiexec mpirun.mpich -n 3 greeter_mpich"), "^job: 3 of Starling")

    def make_program_with_static_tls(self, size):
        """The program prints its name and arguments. Its library prints a line when it is loaded."""
        library = f'__thread __attribute__((tls_model("initial-exec"))) char t[{size}]; int f(void) {{ return t[1]; }}'
        library += 'int puts(const char*); __attribute__((constructor)) void greet(void) { puts("loaded"); }'
        main = "int f(void), puts(const char*); int main(int n, char** v) { while (n--) puts(*v++); return f(); }"
        self.run_shell(f"echo '{library}' | $CC -xc - -shared -fPIC -o libt.so")
        self.run_shell(f"echo '{main}' | $CC -xc - -xnone ./libt.so")

    def test_libraries_may_have_any_amount_of_static_tls(self):
        for size in 8192, 3_000_000:
            self.make_program_with_static_tls(size)
            for wrapper in "", "env -u GLIBC_TUNABLES", "env GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0x400":
                self.assertEqual(self.run_shell(f"mpiexec {wrapper} ./a.out 'a b' ''"), "loaded\n./a.out\na b\n\n")

    def test_a_running_program_is_not_executed_again_for_static_tls(self):
        self.make_program_with_static_tls(3_000_000)
        main = 'int puts(const char*); void* dlopen(const char*, int); int main(void) { puts("started"); '
        main += 'return !dlopen("./libt.so", 2); }'
        self.run_shell(f"echo '{main}' | $CC -xc - -ldl")
        self.assertEqual(self.run_shell("mpiexec ./a.out 2>/dev/null", succeeds=False), "started\n")

    def test_a_second_abi_is_refused(self):
        output = self.run_shell("mpiexec opener libmpi.so.12 libmpi.so.40")
        self.assertIn("refusing to load libmpi.so.40: this process has loaded an MPI library with another ABI", output)
        self.assertRegex(output, "MPICH ABI.*\n(starling.*\n)?not opened")

    def test_a_library_that_starling_cannot_replace_is_refused(self):
        self.make_library("libmpi.so.20")
        output = self.run_shell("LD_LIBRARY_PATH=$PWD mpiexec opener libmpi.so.20")
        self.assertRegex(output, "refusing to load .*libmpi.so.20: it is part of another MPI")
        self.assertIn("not opened", output)

    def test_starling_notices_a_second_mpi_without_redirection(self):
        self.make_library("libmpi.so.40")
        complaint = "loaded two MPI libraries, .*libmpi_abi.so.1 and ./libmpi.so.40"
        self.assertRegex(self.run_shell("mpiexec greeter_standard before ./libmpi.so.40", succeeds=False), complaint)
        self.assertRegex(self.run_shell("mpiexec greeter_standard after ./libmpi.so.40"), complaint)

    def test_starling_env(self):
        script = 'export GLIBC_TUNABLES=glibc.malloc.check=0; eval "$(starling env)"; eval "$(starling env)"; '
        lines = self.run_shell(f"{script} greeter_openmpi; printenv LD_AUDIT GLIBC_TUNABLES").splitlines()
        self.assertRegex(lines[0], "^job: 1 of Starling")
        self.assertEqual(lines[1], f"{PREFIX.resolve()}/lib/starling/libstarling_audit.so")
        self.assertRegex(lines[2], r"^glibc.malloc.check=0:glibc.rtld.optional_static_tls=\d+$")

    def test_starling_env_leaves_the_tools_of_other_mpis_alone(self):
        for tool in "ompi_info --parsable", "mpichversion", "mpivars -nodesc":
            self.assertEqual(self.run_shell(f'eval "$(starling env)"; {tool}'), self.run_shell(tool))

    def test_the_customary_variables(self):
        ranks = "$PMI_RANK $OMPI_COMM_WORLD_RANK $MPI_LOCALRANKID $OMPI_COMM_WORLD_LOCAL_RANK"
        sizes = "$PMI_SIZE $OMPI_COMM_WORLD_SIZE $MPI_LOCALNRANKS $OMPI_COMM_WORLD_LOCAL_SIZE"
        output = self.run_shell(f"mpiexec -n 2 sh -c 'echo {ranks} {sizes}' | sort")
        self.assertEqual(output, "0 0 0 0 2 2 2 2\n1 1 1 1 2 2 2 2\n")

    def test_those_variables_are_not_taken_for_another_launcher(self):
        output = self.run_shell("mpiexec -n 2 env -u STARLING_LAUNCHER greeter_standard")
        self.assertEqual(output.count("job: 1 of Starling"), 2)


if __name__ == "__main__":
    unittest.main()
