"""Every procedure that a peer's installed Fortran modules declare takes the same bytes in Starling's library.

A module file of GNU Fortran is a compressed table of symbols, in nested lists. Starling's side is the generated C++.
"""

import gzip
import os
import re
import subprocess
import unittest
from pathlib import Path

PREFIX = Path(os.environ["PREFIX"])

# How an argument is passed, by its type in the generated C++.
PASSING = {
    "Integer*": "4 bytes",
    "MPI_Aint*": "8 bytes",
    "MPI_Count*": "8 bytes",
    "MPI_Offset*": "8 bytes",
    "char*": "text",
    "void*": "address",
    "const ArrayDescriptor*": "descriptor",
    "Procedure": "procedure",
}
RESULTS = {"void": "nothing", "double": "REAL 8", "MPI_Aint": "INTEGER 8"}

# MPICH's own helpers, and all its extensions but the GPU queries and fault tolerance. MPICH 4.0 names some of them as
# if they were standard (docs/abis.md).
KEPT_EXTENSIONS = "query_|gpu_query_|comm_(agree|failure|revoke|shrink)"
LEFT_OUT = re.compile(rf"MPIR_\w+|P?MPIX_\w+|p?mpixr?_(?!{KEPT_EXTENSIONS})\w+|p?mpir?_delete_error_\w+")

# Where a module of MPICH 5 or Open MPI 5 is at odds with that implementation's own library, or with the standard.
MISDECLARED = {
    # The library reads an INTEGER in the first three, and lacks the others.
    "mpich": re.compile(r"p?mpi_(address|psend_init|precv_init)_|PMPI_Datatype_(c2f|f2c)"),
    # The standard has no such names as the first two, and the module leaves the info argument out of the others.
    "openmpi": re.compile(r"p?mpi_(session_get_nth_psetlen|(ineighbor_alltoallv|psend|precv)_init_f08)_"),
}


def nested_lists(text):
    stack = [[]]
    for token in re.findall(r"'[^']*'|[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        elif token == ")":
            finished = stack.pop()
            stack[-1].append(finished)
        else:
            stack[-1].append(token.strip("'"))
    return stack[0]


def symbols_in(module):
    """Maps each symbol's number to its name, its name in C, and its description."""
    table = nested_lists(gzip.decompress(module.read_bytes()).decode().partition("\n")[2])[6]
    return {table[at]: (table[at + 1], table[at + 3], table[at + 5]) for at in range(0, len(table), 6)}


def passing(argument, symbols):
    attributes, _, (sort, kind, *_), *rest = argument
    shape = rest[3]
    if attributes[0] == "PROCEDURE":
        return "procedure"
    if "VALUE" in attributes:
        return "value"
    if "ASSUMED_RANK" in shape or "ASSUMED_SHAPE" in shape:
        return "address" if "NO_ARG_CHECK" in attributes else "descriptor"
    if sort == "DERIVED":
        return "address" if symbols[kind][0].lower() == "c_ptr" else "4 bytes"
    return {"CHARACTER": "text", "INTEGER": f"{kind} bytes", "LOGICAL": f"{kind} bytes"}.get(sort, "address")


def declared_in(module):
    symbols = symbols_in(module)
    for name, name_in_c, (attributes, _, result, *rest) in symbols.values():
        if {"EXTERNAL", "BODY"} <= set(attributes) and not {"DUMMY", "ABSTRACT", "PROCEDURE"} & set(attributes[1:]):
            returns = " ".join(result[:2]) if "FUNCTION" in attributes else "nothing"
            arguments = [symbols[number] for number in rest[2]]
            yield name_in_c or f"{name}_", returns, [(each[0], passing(each[2], symbols)) for each in arguments]


def defined_for(abi):
    text = (PREFIX / "src/bindings/fortran" / abi / "shims.cpp").read_text()
    shims = {
        name: (RESULTS[result], [PASSING[each] for each in re.findall(r"(\w[\w ]*\*|Procedure) \w+", parameters)])
        for result, name, parameters in re.findall(r"^(\w+) (shim_\w+)\((.*)\) \{", text, re.MULTILINE)
    }
    return {name: shims[shim] for shim, name in re.findall(r"EXPORT\((\w+), (\w+)\)", text)}


def exported_for(abi):
    libraries = (PREFIX / "lib/starling" / abi).glob("*.so.*")
    return set(subprocess.check_output(["nm", "-D", "--defined-only", *libraries], text=True).split())


def faults_of(name, returns, arguments, own):
    own_returns, own_arguments = own
    if (own_returns, len(own_arguments)) != (returns, len(arguments)):
        yield f"{name} takes {own_arguments} and returns {own_returns}, not {arguments} and {returns}"
        return
    for (argument, passed), taken in zip(arguments, own_arguments, strict=True):
        # A choice buffer is declared with any type, and a pointer that is given back is 8 bytes too.
        choice = taken == "address" and passed not in ("descriptor", "value")
        if passed != taken and not choice and (passed, taken) != ("address", "8 bytes"):
            yield f"{name} takes {argument} as {taken}, not {passed}"


class Interfaces(unittest.TestCase):
    def compare(self, abi):
        folder = Path(os.environ[f"{abi.upper()}_MODULES"])
        own = defined_for(abi)
        declared = [each for module in ("mpi.mod", "mpi_f08.mod") for each in declared_in(folder / module)]
        declared = [
            each for each in declared if not (LEFT_OUT.fullmatch(each[0]) or MISDECLARED[abi].fullmatch(each[0]))
        ]
        self.assertGreater(len(declared), 700)
        exported = exported_for(abi)
        faults = [f"{name} is missing" for name, *_ in declared if name not in exported]
        # The few that are not generated are called by the tests in tests/fortran.
        faults += [fault for each in declared if each[0] in own for fault in faults_of(*each, own[each[0]])]
        self.assertFalse(faults, "\n".join(["", *faults]))

    def test_mpich(self):
        self.compare("mpich")

    def test_open_mpi(self):
        self.compare("openmpi")


if __name__ == "__main__":
    unittest.main()
