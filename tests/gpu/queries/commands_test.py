"""What `starling info` says of GPUs, and what mpiexec tells programs that were built for MPICH."""

import ctypes
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

PREFIX = Path(os.environ["PREFIX"])
STAND_IN = os.environ["STAND_IN"]
VARIABLE = "MPICH_GPU_SUPPORT_ENABLED"
CLEAN = {name: value for name, value in os.environ.items() if name not in (VARIABLE, "LD_LIBRARY_PATH")}


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


without_a_driver = unittest.skipIf(has_driver(), "this machine has a CUDA driver")


def output_of(command, *arguments, **variables):
    return subprocess.check_output([PREFIX / "bin" / command, *arguments], env=CLEAN | variables, text=True)


class Info(unittest.TestCase):
    def section(self, **variables):
        return re.search(r"\nGPU buffers\n(.*?\n)\n", output_of("starling", "info", **variables), re.DOTALL)[1]

    def test_the_driver_and_each_gpu(self):
        self.assertEqual(
            self.section(LD_LIBRARY_PATH=STAND_IN, STAND_IN_GPUS="2").splitlines(),
            [
                "  cuda      usable: a driver for CUDA 13.0",
                "            GPU 0: Stand-in GPU",
                "            GPU 1: Stand-in GPU",
            ],
        )

    def test_no_gpu(self):
        self.assertRegex(self.section(LD_LIBRARY_PATH=STAND_IN, STAND_IN_GPUS="0"), r"^  cuda +unusable: .*cuInit")

    def test_an_old_driver(self):
        self.assertRegex(self.section(LD_LIBRARY_PATH=os.environ["INCOMPLETE"]), r"^  cuda +unusable: .* has no cu")

    @without_a_driver
    def test_no_driver(self):
        self.assertRegex(self.section(), r"^  cuda +unusable: libcuda.so.1: cannot open")


@unittest.skipUnless((PREFIX / "lib/starling/mpich").exists(), "this build has no foreign ABIs")
class MpichVariable(unittest.TestCase):
    def value_in_script(self, *options, **variables):
        return output_of("mpiexec", *options, "sh", "-c", f"echo ${{{VARIABLE}-unset}}", **variables).strip()

    def test_a_script_gets_it(self):
        self.assertEqual(self.value_in_script(LD_LIBRARY_PATH=f"/absent:{STAND_IN}"), "1")
        self.assertEqual(self.value_in_script("-env", "LD_LIBRARY_PATH", STAND_IN), "1")

    def test_the_users_value_stays(self):
        self.assertEqual(self.value_in_script(LD_LIBRARY_PATH=STAND_IN, **{VARIABLE: "0"}), "0")

    def test_not_without_redirection(self):
        self.assertEqual(self.value_in_script("--no-redirect", LD_LIBRARY_PATH=STAND_IN), "unset")

    @without_a_driver
    def test_not_without_a_driver(self):
        self.assertEqual(self.value_in_script(), "unset")

    def test_an_executable_gets_it_only_if_it_was_built_for_mpich(self):
        source = "#include <stdio.h>\n#include <stdlib.h>\nint MPIX_Query_cuda_support(void);\n"
        source += f'int main(void) {{ printf("%d %d", !!getenv("{VARIABLE}"), MPIX_Query_cuda_support()); }}'
        for library, expected in [
            ("starling/mpich/libmpi.so.12", "1 1"),
            ("starling/openmpi/libmpi.so.40", "0 1"),
            ("libmpi_abi.so.1", "0 1"),
        ]:
            with self.subTest(library), tempfile.TemporaryDirectory() as folder:
                command = [os.environ["CC"], "-xc", "-", "-xnone", PREFIX / "lib" / library, f"-o{folder}/program"]
                subprocess.run(command, input=source, text=True, check=True)
                self.assertEqual(output_of("mpiexec", f"{folder}/program", LD_LIBRARY_PATH=STAND_IN).strip(), expected)


if __name__ == "__main__":
    unittest.main()
