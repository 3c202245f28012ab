"""Reads the table: the kinds of parameter, the procedures of each chapter, and the constants. See ../README.md."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

HANDLES = ("Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request", "Session", "Win")


class TableError(Exception):
    """A mistake in the table, with where it is."""


@dataclass(frozen=True)
class Kind:
    name: str
    direction: str
    c_type: str
    conversion: str
    subject: str | None = None
    before: str | None = None  # What the call's record is told, before the call's C++ and after it.
    after: str | None = None

    @property
    def array(self) -> bool:
        return self.name.endswith("[]")

    @property
    def family(self) -> str:
        """The name by which other parameters refer to one of this kind."""
        return re.sub(r"\.\w+", "", self.name)


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    conversion: str  # The kind's, inside the parameter's modifiers.
    length: str = ""


@dataclass(frozen=True)
class Procedure:
    """One C function. An entry of the table gives up to six."""

    name: str  # Without "MPI_".
    parameters: tuple[Parameter, ...]
    statements: tuple[str, ...]
    anytime: bool = False
    returns: str | None = None  # None for an error code.
    collective: bool = False
    declared_outlined: bool = False
    fast: bool = False  # It has a second body, for calls that nothing records in a program that has no GPU driver.
    replacement: str | None = None  # What to use instead, if the standard has removed it.

    def partner(self, parameter: Parameter, family: str) -> Parameter:
        """The input that a placeholder in the parameter's conversion refers to."""
        at = self.parameters.index(parameter)
        for other in (*self.parameters[at + 1 :], *reversed(self.parameters[:at])):
            if other.kind.family == family and other.kind.direction != "out":
                return other
        raise TableError(f"{parameter.name} needs an input of kind '{family}'")

    def c_name(self, prefix: str) -> str:
        """The prefix is "MPI_" or "PMPI_". A vendor's extension, X_Name, is MPIX_Name."""
        return (prefix.rstrip("_") if self.name.startswith("X_") else prefix) + self.name

    @property
    def large(self) -> bool:
        return self.name.endswith("_c")

    @property
    def persistent(self) -> bool:
        return self.name.removesuffix("_c").endswith("_init")

    @property
    def outlined(self) -> bool:
        """Whether it calls its conversions out of line, which costs up to 10 ns and compiles faster."""
        made = {parameter.kind.family for parameter in self.parameters if parameter.kind.after}
        constructor = bool(made - {"request", "message"})
        return self.declared_outlined or self.persistent or constructor or (self.collective and self.large)

    @property
    def instrumented(self) -> bool:
        """Whether STARLING_CHECK and STARLING_PROFILE see it. It must be running, or else make a handle."""
        makes_handle = any(parameter.kind.after for parameter in self.parameters)
        return not (self.returns or self.for_tools) and (makes_handle or not self.anytime)

    @property
    def for_tools(self) -> bool:
        """MPI_T has its own initialisation, and no error handlers."""
        return self.name.startswith("T_")


@dataclass
class Chapter:
    title: str
    includes: list[str] = field(default_factory=list)
    usings: list[str] = field(default_factory=list)
    procedures: list[Procedure] = field(default_factory=list)


@dataclass(frozen=True)
class Constants:
    c_type: str
    title: str
    values: dict[str, int]


def sections(text: str) -> dict[str, list[str]]:
    """The lines under each [heading], without comments and blank ones."""
    found: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in text.splitlines():
        if line.startswith("["):
            lines = found.setdefault(line[1:-1], [])
        elif line and not line.startswith("#"):
            lines.append(line)
    return found


def constant_name(name: str) -> str:
    """An extension, X_NAME, is MPIX_NAME."""
    return f"MPI{name}" if name.startswith("X_") else f"MPI_{name}"


def read_constants(text: str) -> list[Constants]:
    groups = []
    for heading, lines in sections(text).items():
        c_type, _, title = heading.partition(": ")
        pairs = (word.split("=") for line in lines for word in line.split())
        groups.append(Constants(c_type, title or c_type, {constant_name(name): int(value) for name, value in pairs}))
    return groups


class Vocabulary:
    """What the files in kinds/ define. A later definition of a kind replaces an earlier one."""

    def __init__(self, text: str) -> None:
        rows = {heading: [re.split(r"  +", line) for line in lines] for heading, lines in sections(text).items()}
        columns = [
            {(name, direction): code for name, direction, code in rows.get(heading, [])}
            for heading in ("subjects", "before", "after")
        ]
        self.kinds = {
            (name, direction): Kind(
                name, direction, c_type, conversion, *(each.get((name, direction)) for each in columns)
            )
            for name, direction, c_type, conversion in rows["kinds"]
        }
        self.modifiers = {row[0]: row[1] for row in rows["modifiers"]}
        self.usual_kinds = {name: kind for kind, names in rows["names"] for name in names.split()}

    def parameter(self, text: str) -> Parameter:
        match = re.fullmatch(r"(?:(out|inout) )?(\w+)(?::([\w.]+)(?:\[(\w*)\])?)?((?: \w+)*)", text)
        if not match:
            raise TableError(f"'{text}' is not a parameter")
        direction, name, kind_name, length, modifiers = match.groups()
        kind_name = (kind_name or self.usual_kinds.get(name, name)) + ("" if length is None else "[]")
        kind = self.kinds.get((kind_name, direction or "in"))
        if not kind:
            raise TableError(f"there is no {direction or 'in'} kind '{kind_name}' for {name}")
        conversion = kind.conversion
        for modifier in modifiers.split():
            if modifier not in self.modifiers:
                raise TableError(f"there is no modifier '{modifier}'")
            conversion = self.modifiers[modifier].replace("%", conversion)
        return Parameter(name, kind, conversion, length or "")


def collective_forms(blocking: Procedure, vocabulary: Vocabulary) -> list[Procedure]:
    match = re.fullmatch(r"(\w+::)?(\w+)\((.*)\)", "; ".join(blocking.statements))
    if not match:
        raise TableError("a collective's C++ is one call of an algorithm")
    names = {parameter.name for parameter in blocking.parameters}
    identity = f"coll::CallIdentity(coll::CollectiveKind::{blocking.name.lower()})"
    identity += ".with_operation(op)" if "op" in names else ""
    identity += ".with_root(root, comm.inter()), root" if "root" in names else ""
    arguments = ", ".join(filter(None, [f"collective_call_of(call, comm, {identity})", match[3]]))
    call = f"<{match[1] or 'coll::'}{match[2]}>({arguments})"
    checks = ["resolve_aliasing(sendbuf, recvbuf, comm)"] if {"sendbuf", "recvbuf"} <= names else []

    def form(name: str, statement: str, *more: str) -> Procedure:
        parameters = (*blocking.parameters, *map(vocabulary.parameter, more))
        return Procedure(name, parameters, (*checks, statement), collective=True)

    return [
        form(blocking.name, f"coll::run{call}"),
        form(f"I{blocking.name.lower()}", f"request = coll::start{call}", "out request"),
        form(f"{blocking.name}_init", f"request = coll::prepare{call}", "info:info.hints", "out request"),
    ]


def count_forms(procedure: Procedure) -> Iterator[Procedure]:
    """The procedure with plain C types, and its large-count twin if any kind has two."""

    def choose(choice: str) -> tuple[Parameter, ...]:
        return tuple(
            replace(each, kind=replace(each.kind, c_type=re.sub(r"\{(\w+)\|(\w+)\}", choice, each.kind.c_type)))
            for each in procedure.parameters
        )

    plain = choose(r"\1")
    yield replace(procedure, parameters=plain)
    if plain != procedure.parameters:
        yield replace(procedure, name=f"{procedure.name}_c", parameters=choose(r"\2"))


def read_entry(entry: str, vocabulary: Vocabulary) -> list[Procedure]:
    match = re.fullmatch(r"(?:(anytime|collective|plain) )?(\w+)\(([^)]*)\)(?: returns (\w+):)? (.+)", entry)
    if not match:
        raise TableError("an entry is a name, its parameters in brackets, and C++")
    marker, name, listed, returns, code = match.groups()
    parameters = tuple(vocabulary.parameter(text) for text in listed.split(", ") if text)
    procedure = Procedure(name, parameters, tuple(code.split("; ")), marker == "anytime", returns)
    forms = collective_forms(procedure, vocabulary) if marker == "collective" else [procedure]
    twins = [twin for form in forms for twin in count_forms(form)]
    return twins[:1] if marker == "plain" else twins


def read_chapter(text: str, vocabulary: Vocabulary) -> Chapter:
    """The first line is a comment that holds the title."""
    chapter = Chapter(text.partition("\n")[0].removeprefix("# "))
    all_outlined = False
    outlined: list[str] = []
    fast: list[str] = []
    replacements: dict[str, str] = {}
    for match in re.finditer(r"^\w.*(?:\n .*)*", text, re.MULTILINE):
        words = match[0].split()
        if words[0] == "include":
            chapter.includes += words[1:]
        elif words[0] == "using":
            chapter.usings += words[1:]
        elif words[0] == "outlined":
            all_outlined |= len(words) == 1
            outlined += words[1:]
        elif words[0] == "fast":
            fast += words[1:]
        elif words[0] == "replaced":
            replacements |= dict(word.split(":") for word in words[1:])
        else:
            try:
                for each in read_entry(" ".join(words), vocabulary):
                    name = each.name.removesuffix("_c")
                    is_outlined = name not in fast and (all_outlined or name in outlined)
                    chapter.procedures.append(
                        replace(
                            each, declared_outlined=is_outlined, fast=name in fast, replacement=replacements.get(name)
                        )
                    )
            except TableError as error:
                line = text.count("\n", 0, match.start()) + 1
                raise TableError(f"line {line}: {error}") from None
    return chapter
