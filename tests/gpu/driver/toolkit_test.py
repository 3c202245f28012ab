"""Checks the declarations of the CUDA driver and the kernels against NVIDIA's toolkit, where that is installed."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
STAND_IN = ROOT / "tests/gpu/stand_in"
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
INCLUDE = next((folder for folder in (TOOLKIT / "include", Path("/usr/include")) if (folder / "cuda.h").exists()), None)
PTXAS = shutil.which("ptxas", path=TOOLKIT / "bin") or shutil.which("ptxas")

HEADERS = {"starling::gpu::cuda": ROOT / "src/gpu/cuda/api.hpp", "cuda_driver": STAND_IN / "cuda_driver.hpp"}

# NVIDIA's name for a constant is ours in capitals after a prefix, unless it is listed here. None: it has no name.
PREFIXES = {
    "": "CU_",
    "Result": "CUDA_ERROR_",
    "PointerAttribute": "CU_POINTER_ATTRIBUTE_",
    "MemoryType": "CU_MEMORYTYPE_",
    "LocationType": "CU_MEM_LOCATION_TYPE_",
    "AllocationType": "CU_MEM_ALLOCATION_TYPE_",
    "Access": "CU_MEM_ACCESS_FLAGS_PROT_",
    "Granularity": "CU_MEM_ALLOC_GRANULARITY_",
}
IRREGULAR = {
    "Result::success": "CUDA_SUCCESS",
    "PointerAttribute::is_legacy_ipc_capable": "CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE",
    "PointerAttribute::range_start": "CU_POINTER_ATTRIBUTE_RANGE_START_ADDR",
    "MemoryType::unknown": None,
    "Access::read_write": "CU_MEM_ACCESS_FLAGS_PROT_READWRITE",
    "host_alloc_portable": "CU_MEMHOSTALLOC_PORTABLE",
    "host_alloc_device_map": "CU_MEMHOSTALLOC_DEVICEMAP",
    "host_register_portable": "CU_MEMHOSTREGISTER_PORTABLE",
    "host_register_device_map": "CU_MEMHOSTREGISTER_DEVICEMAP",
    "ipc_lazy_enable_peer_access": "CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS",
}
FIELDS = {
    "MemLocation, id": "CUmemLocation, id",
    "AllocationProperties, requested_handle_types": "CUmemAllocationProp, requestedHandleTypes",
    "AllocationProperties, location": "CUmemAllocationProp, location",
    "AllocationProperties, flags": "CUmemAllocationProp, allocFlags",
    "AccessDescription, flags": "CUmemAccessDesc, flags",
}
# Only the tests call this one, and cuda.h has it under its plain name only from CUDA 13 on.
NEWER = {"cuCtxCreate_v4": 13000}


def declared_functions(header):
    """The parameters of each function, by its symbol."""
    found = re.findall(r'Function<([^;{]*)>\s+\w+\{\s*\*this,\s*"(\w+)"\}', header.read_text())
    return {symbol: parameters for parameters, symbol in found}


def stand_in_functions():
    text = "".join(source.read_text() for source in STAND_IN.glob("*.cpp"))
    return dict(re.findall(r"STAND_IN_EXPORT Result (\w+)\(([^)]*)\)", text))


def function_checks(functions):
    """cuda.h defines a function's plain name as the symbol of its current version."""
    for symbol, parameters in functions.items():
        plain = re.sub(r"_v\d+$", "", symbol)
        yield f"#if CUDA_VERSION >= {NEWER.get(symbol, 0)}"
        yield f'static_assert(std::string_view(SYMBOL({plain})) == "{symbol}");'
        yield f"static_assert(same_abi(static_cast<Result (*)({parameters})>(nullptr), &::{symbol}));"
        yield "#endif"


def constant_checks(header):
    text = header.read_text()
    constants = [("", name) for name in re.findall(r"^inline constexpr \w+ (\w+) =", text, re.MULTILINE)]
    for enumeration, body in re.findall(r"enum class (\w+) : \w+ \{(.*?)\}", text, re.DOTALL):
        constants += [(enumeration, name) for name in re.findall(r"(\w+) =", body)]
    for enumeration, name in constants:
        ours = f"{enumeration}::{name}" if enumeration else name
        if theirs := IRREGULAR.get(ours, PREFIXES[enumeration] + name.upper()):
            yield f"static_assert(static_cast<long>({ours}) == {theirs});"


def compile_checks(namespace, checks):
    """Returns the compiler's complaints."""
    lines = [f'#include "{path}"' for path in (INCLUDE / "cuda.h", HERE / "same_abi.hpp", HEADERS[namespace])]
    lines += ["#include <string_view>", "#define QUOTED(name) #name", "#define SYMBOL(name) QUOTED(name)"]
    lines += [f"namespace {namespace} {{", *checks, "}"]
    command = [os.environ["CXX"], "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'src'}", "-x", "c++", "-"]
    result = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True, check=False)
    return "" if result.returncode == 0 else result.stderr or "the compiler failed"


class Declarations(unittest.TestCase):
    def test_the_stand_in_has_every_declared_function(self):
        library, tests = (declared_functions(header) for header in HEADERS.values())
        self.assertEqual(len(library), HEADERS["starling::gpu::cuda"].read_text().count('"cu'))
        self.assertLessEqual(library.keys(), tests.keys())
        self.assertEqual(tests.keys(), stand_in_functions().keys())

    @unittest.skipUnless(INCLUDE, "there is no CUDA toolkit")
    def test_the_library_agrees_with_cuda_h(self):
        header = HEADERS["starling::gpu::cuda"]
        checks = [*function_checks(declared_functions(header)), *constant_checks(header)]
        self.assertEqual(compile_checks("starling::gpu::cuda", checks), "")

    @unittest.skipUnless(INCLUDE, "there is no CUDA toolkit")
    def test_the_stand_in_and_its_header_agree_with_cuda_h(self):
        header = HEADERS["cuda_driver"]
        checks = [*function_checks(declared_functions(header)), *function_checks(stand_in_functions())]
        checks += constant_checks(header)
        checks += [f"static_assert(offsetof({ours}) == offsetof({theirs}));" for ours, theirs in FIELDS.items()]
        self.assertEqual(compile_checks("cuda_driver", checks), "")

    @unittest.skipUnless(INCLUDE, "there is no CUDA toolkit")
    def test_wrong_declarations_are_noticed(self):
        wrong = {
            "cuMemFree": "DevicePointer",
            "cuMemAlloc_v2": "DevicePointer*, int",
            "cuCtxGetId": "ContextHandle, int*",
        }
        complaints = compile_checks("cuda_driver", function_checks(wrong))
        self.assertEqual(len(re.findall(r"error: static.assert", complaints)), len(wrong), complaints)


class Kernels(unittest.TestCase):
    @unittest.skipUnless(PTXAS, "there is no CUDA toolkit")
    def test_ptxas_takes_every_variant(self):
        modules = subprocess.check_output([os.environ["PRINT_KERNELS"]], text=True).split("\f")[:-1]
        self.assertGreater(len(modules), 100)
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "kernel.ptx")
            for module in modules:
                source.write_text(module)
                command = [PTXAS, "--gpu-name=sm_80", "--warning-as-error", source, "-o", source.with_suffix(".cubin")]
                result = subprocess.run(command, text=True, capture_output=True, check=False)
                self.assertEqual(result.returncode, 0, result.stderr + module)


if __name__ == "__main__":
    unittest.main(verbosity=2)
