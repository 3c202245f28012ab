"""What compilers say about programs that include mpi.h: nothing if they are correct, and what is wrong if not."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

INCLUDE = Path(os.environ["PREFIX"]) / "include"
CLANG = shutil.which("clang-19")
COMPILERS = {os.environ["CC"], CLANG} - {None}
STRICT = ["-O2", "-Wall", "-Wextra", "-pedantic", "-Wundef"]
DIALECTS = [["-xc", f"-std={standard}"] for standard in ("c89", "c99", "c11", "c2x")]
DIALECTS += [["-xc++", f"-std={standard}", "-Wold-style-cast"] for standard in ("c++98", "c++20")]

SENTINELS = """
MPI_Aint pass_sentinels(MPI_Comm comm, int* ranks, MPI_Request* requests, char** commands, MPI_Info* hints) {
  int unset[2];
  MPI_Aint first, end;
  MPI_Get_address(unset, &first);
  MPI_Get_address(unset + 2, &end);
  MPI_Get_address(MPI_BOTTOM, &first);
  MPI_Dist_graph_create_adjacent(comm, 1, ranks, MPI_UNWEIGHTED, 0, ranks, MPI_WEIGHTS_EMPTY, *hints, 0, &comm);
  MPI_Dist_graph_create(comm, 1, ranks, ranks, ranks, MPI_UNWEIGHTED, *hints, 0, &comm);
  MPI_Dist_graph_neighbors(comm, 1, ranks, MPI_UNWEIGHTED, 0, ranks, MPI_WEIGHTS_EMPTY);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, ranks, 1, MPI_INT, MPI_SUM, comm);
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  MPI_Comm_spawn(*commands, MPI_ARGV_NULL, 1, *hints, 0, comm, &comm, MPI_ERRCODES_IGNORE);
  MPI_Comm_spawn_multiple(1, commands, MPI_ARGVS_NULL, ranks, hints, 0, comm, &comm, MPI_ERRCODES_IGNORE);
  return end - first;
}
"""

BUFFERS = """#include <mpi.h>
struct pair { double value; int index; };
void f(int* i, const int* constant, unsigned* u, long* l, int64_t* i64, float* f, double* d, void* v, struct pair* pair,
       int (*rows)[3], MPI_Datatype made, MPI_Comm c, MPI_Request* r, MPI_Win w, MPI_File file) {
"""
# Each call is correct with the first of the alternatives, and faulty with the second.
TWINS = [
    "MPI_Send({i|f}, 1, MPI_INT, 0, 0, c)",
    "MPI_Send_c(constant, 1, {MPI_INT|MPI_LONG}, 0, 0, c)",
    "MPI_Irecv({u|i}, 1, MPI_UNSIGNED, 0, 0, c, r)",
    "MPI_Bcast({d|&d}, 1, MPI_DOUBLE, 0, c)",
    "MPI_Bcast(l, 1, {MPI_INT64_T|MPI_INT32_T}, 0, c)",
    "MPI_Bcast(i64, 1, {MPI_LONG|MPI_DOUBLE}, 0, c)",
    "MPI_Allreduce(MPI_IN_PLACE, {d|f}, 1, MPI_DOUBLE, MPI_SUM, c)",
    "MPI_Reduce_scatter_block({d|f}, d, 1, MPI_DOUBLE, MPI_SUM, c)",
    "MPI_Gatherv(i, 1, MPI_INT, f, i, i, {MPI_FLOAT|MPI_INT}, 0, c)",
    "MPI_Pack({i|d}, 1, MPI_INT, d, 8, i, c)",
    "MPI_Put(i, 1, {MPI_INT|MPI_FLOAT}, 0, 0, 1, made, w)",
    "MPI_Compare_and_swap(i, {i|l}, i, MPI_INT, 0, 0, w)",
    "MPI_File_write(file, {f|d}, 1, MPI_FLOAT, MPI_STATUS_IGNORE)",
]
UNTYPED = [
    *(f"MPI_Bcast({buffer}, 1, MPI_INT, 0, c)" for buffer in ("v", "MPI_BOTTOM", "NULL", "0", "rows[0]")),
    *(f"MPI_Bcast(d, 1, {each}, 0, c)" for each in ("MPI_BYTE", "MPI_PACKED", "made", "MPI_C_DOUBLE_COMPLEX")),
    "MPI_Bcast(pair, 1, MPI_DOUBLE_INT, 0, c)",
    "MPI_Bcast(i, 1, MPI_2INT, 0, c)",
]


def diagnostics(compiler, program, *flags):
    command = [compiler, f"-I{INCLUDE}", *flags, "-S", "-o", os.devnull, "-"]
    result = subprocess.run(command, input=program, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stderr


def with_calls(calls):
    return BUFFERS + "".join(f"{call};\n" for call in calls) + "}\n"


def twins(which):
    return [re.sub(r"\{(.*)\|(.*)\}", rf"\{which}", call) for call in TWINS]


class Header(unittest.TestCase):
    def test_mpi_h_alone_has_size_t_and_the_drafts_names_for_the_classes_of_faults(self):
        classes = ("PROC_FAILED", "PROC_FAILED_PENDING", "REVOKED")
        checks = "".join(f'_Static_assert(MPI_ERR_{name} == MPIX_ERR_{name}, "");\n' for name in classes)
        self.assertEqual(diagnostics(os.environ["CC"], f"#include <mpi.h>\nsize_t size;\n{checks}", "-xc"), "")

    def test_it_is_silent_in_every_dialect(self):
        names = re.findall(r"^#define (MPIX?_\w+)", (INCLUDE / "mpi.h").read_text(), re.MULTILINE)
        uses = "".join(f"USE({name});\n" for name in names)
        includes = "#include <mpi-ext.h>\n#include <mpi.h>\n#include <mpi-ext.h>\n"
        program = f"{includes}#define USE(name) STARLING_CAST(void, name)\nvoid use(void) {{\n{uses}}}\n{SENTINELS}"
        for compiler in COMPILERS:
            for dialect in DIALECTS:
                with self.subTest(compiler=compiler, dialect=dialect):
                    self.assertEqual(diagnostics(compiler, program, *dialect, *STRICT), "")

    def test_cpp_may_include_it_as_c_and_initialise_statics_from_it(self):
        program = 'extern "C" {\n#include <mpi.h>\n}\nconstexpr MPI_Status* none = MPI_STATUS_IGNORE;\n'
        program += "constexpr MPI_Offset current = MPI_DISPLACEMENT_CURRENT;\nMPI_Comm world = MPI_COMM_WORLD;\n"
        for compiler in COMPILERS:
            self.assertEqual(diagnostics(compiler, program, "-xc++", "-std=c++11"), "")

    def test_what_was_removed_is_warned_of_with_its_replacement(self):
        program = "#include <mpi.h>\nMPI_Handler_function* h;\nint f(MPI_Aint* a) { return MPI_Type_ub(MPI_INT, a); }\n"
        for compiler in COMPILERS:
            advice = re.findall(r"warning: .*MPI 3.0 removed it. Use (\w+)", diagnostics(compiler, program, "-xc"))
            self.assertEqual(advice, ["MPI_Comm_errhandler_function", "MPI_Type_get_extent"])

    def test_a_program_may_hide_what_was_removed_and_define_its_own(self):
        program = "#include <mpi.h>\nstatic int MPI_Type_extent(void) { return 0; }\n"
        program += "typedef int MPI_Handler_function;\nenum { MPI_UB, MPI_COMBINER_STRUCT_INTEGER };\n"
        self.assertEqual(diagnostics(os.environ["CC"], program, "-xc", "-DSTARLING_HIDE_REMOVED"), "")


@unittest.skipUnless(CLANG, "clang-19 is missing")
class TypeTags(unittest.TestCase):
    def test_each_faulty_call_is_warned_of(self):
        first = BUFFERS.count("\n") + 1
        for language in ("-xc", "-xc++"):
            said = diagnostics(CLANG, with_calls(twins(2)), language)
            lines = [int(line) for line in re.findall(r"<stdin>:(\d+):\d+: warning: .*-Wtype-safety", said)]
            self.assertEqual(lines, list(range(first, first + len(TWINS))), said)

    def test_no_correct_call_is(self):
        for language in ("-xc", "-xc++"):
            self.assertEqual(diagnostics(CLANG, with_calls(twins(1) + UNTYPED), language), "")

    def test_the_warning_can_be_turned_off(self):
        self.assertEqual(diagnostics(CLANG, with_calls(twins(2)), "-xc", "-Wno-type-safety"), "")


if __name__ == "__main__":
    unittest.main()
