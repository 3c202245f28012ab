"""Writes the C++ functions that Fortran calls. Each converts its arguments and calls one C procedure, once."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from routines import NUMBERS, Binding, DummyArgument, Routine, gives_request

HEADERS = ("arguments", "attributes", "callbacks", "kinds", "names", "removed", "sections", "strings")
C_TYPES = {fortran: c for c, fortran in NUMBERS.items() if c != "int"}
C_TYPES |= {"CHOICE": "void", "TYPE(C_PTR)": "void", "CHARACTER(LEN=*)": "char"}


def manglings(name: str) -> list[str]:
    return [name.lower(), f"{name.lower()}_", f"{name.lower()}__", name.upper()]


def standard_symbols(routine: Routine, prefix: str) -> list[str]:
    name = routine.procedure.c_name(prefix) + routine.suffix
    return [name.lower()] if routine.bind_c else manglings(name)


def mpich_symbols(routine: Routine, prefix: str) -> list[str]:
    if routine.binding is Binding.OLDER:
        return standard_symbols(routine, prefix)
    name = routine.procedure.name.lower()
    if routine.extension:
        head = "mpix" if prefix == "MPI_" else "pmpixr"
        return [f"{head}{name.removeprefix('x')}{routine.suffix}_"]
    tails = [f"{name}{routine.suffix}_"]
    if routine.procedure.large:  # MPICH 4.0 names these in its own way.
        tails.append(f"{name.removesuffix('_c')}{routine.suffix}_large_")
    return [head + each for head in (["mpi_"] if prefix == "MPI_" else ["pmpi_", "pmpir_"]) for each in tails]


def openmpi_symbols(routine: Routine, prefix: str) -> list[str]:
    return [] if routine.procedure.large else standard_symbols(routine, prefix)


@dataclass(frozen=True)
class Abi:
    bindings: tuple[Binding, ...]
    symbols: Callable[[Routine, str], list[str]]
    with_foreign_kinds: tuple[Binding, ...] = ()  # Those of its bindings that follow table/abis/kinds.txt.
    only_c_descriptors: bool = False  # Whether the compiler passes them to procedures that are not BIND(C) too.

    def gets_c_descriptor(self, dummy: DummyArgument, routine: Routine) -> bool:
        return dummy.choice and (routine.descriptors if self.only_c_descriptors else routine.bind_c)


ABIS = {
    "standard": Abi((Binding.OLDER, Binding.F08, Binding.F08_SECTIONS), standard_symbols),
    # MPICH's older bindings read a partitioned count as an INTEGER, so programs may give either kind.
    "mpich": Abi((Binding.OLDER, Binding.F08_GNU), mpich_symbols, (Binding.F08_GNU,)),
    "openmpi": Abi((Binding.OLDER, Binding.F08), openmpi_symbols, (Binding.OLDER, Binding.F08)),
}


def declare(dummy: DummyArgument, routine: Routine, abi: Abi) -> str:
    if dummy.procedure:
        return f"Procedure {dummy.name}"
    if abi.gets_c_descriptor(dummy, routine):
        return f"const void* given_{dummy.name}"
    element = "const ArrayDescriptor" if dummy.choice and routine.descriptors else C_TYPES.get(dummy.type, "Integer")
    return f"{element}* {dummy.name}"


def prepare_sections(routine: Routine) -> Iterator[str]:
    """A section that outlives the call gets a datatype if it has its own count and datatype, and otherwise a copy."""
    arguments = routine.arguments
    reduction = {"recvbuf", "op"} <= {each.name for each in arguments}
    for at, dummy in enumerate(arguments):
        if dummy.form != "buffer":
            continue
        section = f"{dummy.name}_section"
        access = "read" if dummy.intent == "IN" else "write"
        request = ", request" if gives_request(routine.procedure) else ""
        yield f"ArraySection {section}({dummy.name}, SectionAccess::{access}{request})"
        if routine.asynchronous and dummy.parameter.kind.name == "buffer" and not reduction:
            yield f"{section}.describe({arguments[at + 1].name}, {arguments[at + 2].name})"


def guard_requests(routine: Routine) -> Iterator[str]:
    """Any binding may start, complete or free a request that has copies of sections."""
    name = routine.procedure.name
    events = {"Start": "start", "Wait": "completion", "Test": "completion", "Request_get": "completion"}
    event = next((event for head, event in (events | {"Request_free": "release"}).items() if name.startswith(head)), "")
    for dummy in routine.arguments:
        if event and dummy.parameter.kind.family.startswith("request"):
            count = f"*{dummy.parameter.length}" if dummy.shape else "1"
            yield f"const RequestCopyGuard guard(RequestCopyGuard::For::{event}, {dummy.name}, {count})"


def shim(routine: Routine, prefix: str, abi: Abi) -> str:
    """The function, with @ for its name."""
    sections = any(binding.descriptors for binding in abi.bindings)
    converted = [each.name for each in routine.dummies if abi.gets_c_descriptor(each, routine)]
    parameters = [declare(each, routine, abi) for each in routine.dummies]
    parameters += ["Integer* ierror"] if routine.has_ierror else []
    parameters += [f"std::size_t {each.name}_size" for each in routine.dummies if each.text]
    callee = routine.procedure.c_name(prefix)
    call = f"{callee}({', '.join(each.conversion for each in routine.arguments)})"
    statements = [
        *(f"const FromC {name}(given_{name})" for name in converted),
        *routine.checks,
        *(prepare_sections(routine) if routine.descriptors else []),
        *(guard_requests(routine) if sections else []),
        f"report(ierror, {call})" if routine.has_ierror else f"return {call}" if routine.result else call,
    ]
    body = "".join(f"  {each};\n" for each in statements)
    return f"{routine.result or 'void'} @({', '.join(parameters)}) {{\n{body}}}\n"


def write_shims(routines: list[Routine], abi: Abi) -> str:
    """Bindings that would have the same function share it."""
    symbols: dict[str, list[str]] = defaultdict(list)
    for routine in routines:
        for prefix in ("MPI_", "PMPI_"):
            if names := abi.symbols(routine, prefix):
                # The mpi module's forms with TYPE(C_PTR) take the same bytes as those with an integer.
                if routine.binding is Binding.OLDER and any(each.form == "memory" for each in routine.arguments):
                    names += manglings(f"{prefix}{routine.procedure.name}_cptr")
                known = symbols[shim(routine, prefix, abi)]
                known += [name for name in names if name not in known]
    parts = [
        "// The procedures that Fortran calls, generated from src/bindings/table and src/bindings/fortran/table.\n",
        "".join(f'#include "bindings/fortran/{name}.hpp"\n' for name in HEADERS),
        'using namespace starling::fortran;\n\nextern "C" {\n',
    ]
    for text, names in symbols.items():
        function = f"shim_{names[0].rstrip('_')}"
        parts.append(text.replace("@", function) + "".join(f"EXPORT({function}, {name})\n" for name in names))
    return "\n".join([*parts, "}\n"])
