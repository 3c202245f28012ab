"""Writes mpi.h."""

import re
from collections.abc import Iterable, Iterator
from string import Template

from table import Chapter, Constants, Parameter, Procedure

LINE_WIDTH = 120


def declare(parameter: Parameter, name: str) -> str:
    """A C parameter declaration. The name may be empty."""
    if parameter.kind.c_type == "...":
        return "..."
    if parameter.kind.family == "weight[]":
        # GCC would warn that MPI_UNWEIGHTED is the address of no array.
        return f"{parameter.kind.c_type}* {name}".rstrip()
    element, bracket, inner = parameter.kind.c_type.partition("[")
    return f"{element} {name}{'[]' if parameter.kind.array else ''}{bracket}{inner}".rstrip()


def signature(procedure: Procedure, prefix: str, declarations: Iterable[str]) -> str:
    """The return type, name and parameter list, in as many lines as it takes."""
    opening = f"{procedure.returns or 'int'} {procedure.c_name(prefix)}("
    first, *rest = list(declarations) or ["void"]
    lines = [opening + first]
    for declaration in rest:
        if len(f"{lines[-1]}, {declaration}) try {{") <= LINE_WIDTH:
            lines[-1] += f", {declaration}"
        else:
            lines[-1] += ","
            lines.append(" " * len(opening) + declaration)
    return "\n".join(lines) + ")"


def define(group: Constants) -> str:
    if group.c_type.startswith("enum "):
        enumerators = ",\n".join(f"  {name} = {value}" for name, value in group.values.items())
        return f"typedef {group.c_type} {{\n{enumerators}\n}} {group.c_type.removeprefix('enum ')};"

    def literal(value: int) -> str:
        if group.c_type != "int":
            return f"STARLING_CAST({group.c_type}, {value})"
        return str(value) if value >= 0 else f"({value})"

    lines = [f"#define {name} {literal(value)}" for name, value in group.values.items()]
    return "\n".join([f"/* {group.title.rstrip('*')} */", *lines])


def attributes(procedure: Procedure) -> Iterator[str]:
    """The macros of mpi.h.in that tell compilers more about the procedure. They count parameters from one."""
    if procedure.replacement:
        yield f"STARLING_REMOVED(MPI_{procedure.replacement})"
    for position, parameter in enumerate(procedure.parameters, 1):
        if parameter.kind.name == "location":
            yield f"STARLING_NOT_READ({position})"
        elif parameter.kind.c_type.endswith("void*") and re.search(r"[@$]datatype(?!\[)", parameter.conversion):
            datatype = procedure.partner(parameter, "datatype")
            yield f"STARLING_TYPED({position}, {procedure.parameters.index(datatype) + 1})"


def prototype(procedure: Procedure, prefix: str) -> str:
    heading = signature(procedure, prefix, (declare(each, each.name) for each in procedure.parameters))
    return "\n    ".join(filter(None, [heading, " ".join(attributes(procedure))])) + ";"


def prototypes(chapter: Chapter, prefix: str) -> str:
    lines = [prototype(procedure, prefix) for procedure in chapter.procedures]
    if all(procedure.replacement for procedure in chapter.procedures):
        lines = ["#ifndef STARLING_HIDE_REMOVED", *lines, "#endif"]
    return "\n".join([f"/* {chapter.title}{', for profilers' if prefix == 'PMPI_' else ''} */", *lines])


def write_header(template: str, chapters: list[Chapter]) -> str:
    return Template(template).substitute(
        prototypes="\n\n".join(prototypes(chapter, prefix) for prefix in ("MPI_", "PMPI_") for chapter in chapters),
    )
