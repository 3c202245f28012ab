"""Derives the Fortran form of each procedure of the interface table, as ../table/parameters.txt directs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from fnmatch import fnmatchcase

from table import HANDLES, Parameter, Procedure, TableError, sections

NUMBERS = {
    "int": "INTEGER",
    "double": "DOUBLE PRECISION",
    "MPI_Aint": "INTEGER(KIND=MPI_ADDRESS_KIND)",
    "MPI_Count": "INTEGER(KIND=MPI_COUNT_KIND)",
    "MPI_Offset": "INTEGER(KIND=MPI_OFFSET_KIND)",
}


class Binding(Enum):
    OLDER = "mpif.h and the mpi module"
    F08 = "mpi_f08, with choice buffers that come as addresses"
    F08_GNU = "mpi_f08, with choice buffers that come as GNU Fortran's own descriptors"
    F08_SECTIONS = "that, but with C descriptors wherever a buffer's place matters after the call"

    @property
    def descriptors(self) -> bool:
        return self in (Binding.F08_GNU, Binding.F08_SECTIONS)


@dataclass(frozen=True)
class DummyArgument:
    """One argument of a Fortran procedure."""

    parameter: Parameter
    form: str
    type: str
    shape: str
    intent: str
    conversion: str

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def choice(self) -> bool:
        return self.type == "CHOICE"

    @property
    def text(self) -> bool:
        return self.type.startswith("CHARACTER")

    @property
    def procedure(self) -> bool:
        return self.type.startswith(("EXTERNAL", "PROCEDURE"))


@dataclass(frozen=True)
class Routine:
    """One procedure in one binding."""

    procedure: Procedure
    binding: Binding
    arguments: tuple[DummyArgument, ...]  # One for each of C's, even if Fortran has none.
    generic: str
    asynchronous: bool
    checks: tuple[str, ...] = ()  # Statements that come before the call.

    @property
    def dummies(self) -> list[DummyArgument]:
        """Without ierror."""
        return [each for each in self.arguments if each.type != "NONE"]

    @property
    def has_ierror(self) -> bool:
        """MPI_Pcontrol has one only in MPICH's mpi_f08."""
        return self.procedure.returns is None or (self.binding is Binding.F08_GNU and not self.result)

    @property
    def result(self) -> str | None:
        """The C type, if this is a function. MPI_Pcontrol is a subroutine."""
        return None if self.procedure.returns == "int" else self.procedure.returns

    @property
    def extension(self) -> bool:
        return self.procedure.name.startswith("X_")

    def prefix(self, usual: str) -> str:
        """What comes before the procedure's name, given "MPI_" or "PMPI_". An extension's name begins with X_."""
        return usual.rstrip("_") if self.extension else usual

    @property
    def descriptors(self) -> bool:
        return self.binding.descriptors and any(each.choice for each in self.arguments)

    def takes(self, name: str) -> bool:
        return any(each.name == name for each in self.arguments)

    def needs_stable_address(self, dummy: DummyArgument) -> bool:
        """Whether it is a choice buffer that the compiler must not replace with a temporary."""
        return dummy.choice and (self.asynchronous or dummy.form != "buffer")

    @property
    def bind_c(self) -> bool:
        """Without BIND(C), GNU Fortran passes a temporary for a section such as particles%mass."""
        return self.binding is Binding.F08_SECTIONS and any(map(self.needs_stable_address, self.arguments))

    @property
    def suffix(self) -> str:
        """What the standard adds to make the specific name."""
        return "" if self.binding is Binding.OLDER else "_f08ts" if self.descriptors else "_f08"


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern.replace("[]", "[[]]")) for pattern in patterns)


def element_of(parameter: Parameter) -> str:
    return parameter.kind.c_type.removeprefix("const ").rstrip("*")


def in_binding(alternatives: str, binding: Binding) -> str:
    return alternatives.split(" | ")[0 if binding is Binding.OLDER else -1]


class FortranTable:
    def __init__(self, text: str) -> None:
        found = sections(text)
        self.rows = {heading: [re.split(r"  +", line) for line in lines] for heading, lines in found.items()}
        self.words = {heading: " ".join(lines).split() for heading, lines in found.items()}
        self.forms = {
            (form, direction): (declaration, conversion)
            for form, directions, declaration, conversion in self.rows["forms"]
            for direction in directions.split()
        }
        self.sections = {row[0]: row[1] for row in self.rows["sections"]}

    def form_of(self, procedure: str, parameter: Parameter) -> str:
        for heading, name in (("parameters", f"{procedure}.{parameter.name}"), ("kinds", parameter.kind.name)):
            for form, patterns in self.rows[heading]:
                if matches(name, patterns.split()):
                    return form
        element = element_of(parameter)
        usual = {"MPI_Status": "status", "char": "text"} | dict.fromkeys(NUMBERS, "number")
        form = "handle" if element.removeprefix("MPI_") in HANDLES else usual.get(element, parameter.kind.name)
        return form + ("[]" if parameter.kind.array else "")

    def dummy(self, procedure: Procedure, parameter: Parameter, binding: Binding) -> DummyArgument:
        form = self.form_of(procedure.name.removesuffix("_c"), parameter)
        direction = parameter.kind.direction
        if (form, direction) not in self.forms:
            raise TableError(f"MPI_{procedure.name}: Fortran has no {direction} form '{form}' for {parameter.name}")
        declaration, conversion = (in_binding(each, binding) for each in self.forms[form, direction])
        descriptors = binding.descriptors
        if descriptors and declaration == "CHOICE":
            conversion = self.sections[form]
        element = element_of(parameter)
        others = procedure.parameters
        placeholders = {
            "name": parameter.name,
            "size": f"{parameter.name}_size",
            "length": parameter.length,
            "element": element,
            "number": NUMBERS.get(element),
            "type": element.removeprefix("MPI_"),
            "holder": element.removeprefix("MPI_").partition("_")[0].replace("Type", "Datatype"),
            "keyval": next((each.name for each in others if each.kind.family == "keyval"), None),
            "procedures": ", ".join(each.name for each in others if each.kind.family == "callback"),
            "sendbuf": "start_of(sendbuf)" if descriptors else "to_buffer(sendbuf)",
        }
        fortran_type, _, shape = declaration.format_map(placeholders).partition(" ")
        intent = self.intent_of(procedure, parameter, form, declaration == "CHOICE")
        return DummyArgument(parameter, form, fortran_type, shape, intent, conversion.format_map(placeholders))

    def intent_of(self, procedure: Procedure, parameter: Parameter, form: str, choice: bool) -> str:
        kind = parameter.kind
        for intent, names in self.rows["intents"]:
            if f"{procedure.name}.{parameter.name}" in names.split():
                return intent.replace("none", "")
        if choice:
            return "IN" if kind.c_type.startswith("const") else ""
        none = kind.family == "callback" or (kind.direction == "out" and form in self.words["no intent"])
        return "" if none else kind.direction.upper()

    def routine(self, procedure: Procedure, binding: Binding) -> Routine:
        plain = procedure.name.removesuffix("_c")
        parameters = [each for each in procedure.parameters if each.kind.c_type != "..."]
        return Routine(
            procedure,
            binding,
            tuple(self.dummy(procedure, each, binding) for each in parameters),
            generic=procedure.name if plain in self.words["not generic"] else plain,
            asynchronous=gives_request(procedure) or matches(plain, self.words["asynchronous"]),
        )

    def with_kinds_checked(self, routine: Routine) -> Routine:
        """Adds the checks and datatype matching of ../kinds.hpp."""
        name = routine.procedure.name
        guards = [guard for guard, names in self.rows["guards"] if name in names.split()]
        if routine.binding is Binding.OLDER and not routine.result:  # No function has a default INTEGER.
            guards.insert(0, "require_usual_integers")
        c_name = routine.procedure.c_name("MPI_")
        checks = [f'if (kinds_changed) {guard}("{c_name}")' for guard in guards]
        op = "op" if routine.takes("op") else "nullptr"
        described = {each.name for each in routine.arguments if each.choice and each.parameter.kind.name != "packed"}
        partners = {datatype: buffers.split() for datatype, buffers in self.rows["buffers of datatypes"]}
        arguments = list(routine.arguments)
        for at, each in enumerate(routine.arguments):
            if (element_of(each.parameter), each.parameter.kind.direction) != ("MPI_Datatype", "in"):
                continue
            if each.shape:
                arguments[at] = replace(each, conversion=f"each_matched({each.conversion})")
            else:
                buffers = [one for one in partners.get(each.name, []) if routine.descriptors and one in described]
                if routine.takes("root") and buffers == ["sendbuf", "recvbuf"]:
                    buffers[0] = "*root == MPI_ROOT ? recvbuf : sendbuf"  # That root sends nothing.
                condition = " && ".join(["kinds_changed", *significance(routine, each.name)])
                checks.append(f"MatchedDatatype {each.name}_matched")
                checks.append(f"if ({condition}) {each.name}_matched.match({', '.join([each.name, op, *buffers])})")
        return replace(routine, arguments=tuple(arguments), checks=tuple(checks))

    def routines(self, procedures: Iterable[Procedure], binding: Binding) -> list[Routine]:
        """Only mpi_f08 has large counts, and it lacks those forms whose types are the plain ones' in all but name."""
        older = binding is Binding.OLDER
        lacking = [*self.words["not in Fortran"], *(["*_c"] if older else self.words["not in mpi_f08"])]
        found: dict[tuple[str, str], Routine] = {}
        for procedure in procedures:
            if not matches(procedure.name, lacking):
                routine = self.routine(procedure, binding)
                types = " ".join(each.type.replace("COUNT", "ADDRESS") for each in routine.dummies)
                found.setdefault((routine.generic, types), routine)
        return list(found.values())


def significance(routine: Routine, datatype: str) -> list[str]:
    """The conditions in C++ that must all hold, or MPI ignores this datatype."""
    if datatype == "origin_datatype" and routine.takes("op"):
        return ["Op::to_c(*op) != MPI_NO_OP"]
    if datatype not in ("sendtype", "recvtype"):
        return ["*root != MPI_PROC_NULL"] if routine.takes("root") else []
    address = "start_of" if routine.descriptors else "to_buffer"
    not_in_place = f"{address}({datatype.replace('type', 'buf')}) != MPI_IN_PLACE"
    if not routine.takes("root"):
        return [not_in_place]
    if datatype == ("recvtype" if "gather" in routine.procedure.name.lower() else "sendtype"):
        return ["is_root(*root, *comm)"]
    return ["*root != MPI_ROOT", "*root != MPI_PROC_NULL", not_in_place]


def gives_request(procedure: Procedure) -> bool:
    return any((each.kind.name, each.kind.direction) == ("request", "out") for each in procedure.parameters)
