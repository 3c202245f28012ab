"""Reads a foreign ABI's constants, and writes them for C and as the lists that pair them with the standard ABI's."""

import re
from dataclasses import dataclass

from c_header import define
from table import HANDLES, Constants, TableError, constant_name, sections

EXPORTED = '__attribute__((visibility("default")))'


@dataclass(frozen=True)
class ForeignConstant:
    name: str
    standard: int | None  # None if the standard ABI has no such constant.
    number: int  # For the address of an object, its handle in Fortran.
    symbol: str = ""  # A function, a variable, or "&" and an object.


@dataclass(frozen=True)
class ForeignGroup:
    c_type: str
    title: str
    constants: list[ForeignConstant]

    @property
    def objects(self) -> list[str]:
        """The declarations of those whose addresses are handles."""
        symbols = dict.fromkeys(each.symbol[1:] for each in self.constants if each.symbol.startswith("&"))
        return [f"struct {self.c_type}_object {symbol}" for symbol in symbols]


def read_foreign_constants(text: str, standard: list[Constants]) -> list[ForeignGroup]:
    unread = {name: value for group in standard for name, value in group.values.items()}

    def constant(word: str) -> ForeignConstant:
        match = re.fullmatch(r"(\w+)=(?:(-?\d\w*)|(&?\w+)(?:/(\d+))?)", word)
        if not match:
            raise TableError(f"'{word}' is not a constant")
        name, number = constant_name(match[1]), int(match[2] or match[4] or "0", 0)
        return ForeignConstant(name, unread.pop(name, None), number - (number >= 2**31) * 2**32, match[3] or "")

    groups = []
    for heading, lines in sections(text).items():
        c_type, _, title = heading.partition(": ")
        groups.append(ForeignGroup(c_type, title, [constant(word) for line in lines for word in line.split()]))
    if missing := [name for name in unread if not name.startswith("MPIX_")]:
        raise TableError(f"there is no value for {', '.join(missing)}")
    return groups


def define_foreign(group: ForeignGroup) -> str:
    numbers = {each.name: each.number for each in group.constants if not each.symbol}
    lines = [define(Constants(group.c_type, group.title or group.c_type, numbers))]
    lines += [f"extern {EXPORTED} {declaration};" for declaration in group.objects]
    lines += [
        f"#define {each.name} (({group.c_type}){each.symbol})"
        for each in group.constants
        if each.symbol not in ("", each.name)
    ]
    return "\n".join(lines)


def declare_symbols(groups: list[ForeignGroup]) -> str:
    """The functions and variables that constants name. A function that several name has the type of the first."""
    declarations: dict[str, str] = {}
    for group in groups:
        for each in group.constants:
            if each.symbol and not each.symbol.startswith("&"):
                c_type = f"{group.c_type} const" if each.symbol == each.name else group.c_type.removesuffix("*")
                declarations.setdefault(each.symbol, f"\nextern {EXPORTED} {c_type} {each.symbol};\n")
    return "".join(declarations.values())


def write_numbering(groups: list[ForeignGroup]) -> str:
    lists = []
    for group in groups:
        if group.c_type.removeprefix("MPI_") in HANDLES:
            distinct = {(each.symbol, each.number): each for each in group.constants}.values()
            rows = [f"{{{each.name}, {each.standard or 0}, {each.number}}}" for each in distinct]
            opening = f"template <>\ninline constexpr auto handles<{group.c_type}>"
            element = f"PredefinedHandle<{group.c_type}>"
        elif group.title:
            rows = [f"{{{each.name}, {each.standard}}}" for each in group.constants]
            opening = f"inline constexpr auto {group.title.lower().replace(' ', '_')}"
            element = "ConstantPair"
        else:
            continue
        lists.append(f"{opening} = std::to_array<{element}>({{\n" + "".join(f"    {row},\n" for row in rows) + "});\n")
    heading = (
        "// This ABI's constants beside the standard ABI's, generated from src/bindings/table/abis.\n#pragma once\n"
    )
    include = '#include "bindings/abis/pairs.hpp"\n'
    return "\n".join([heading, include, "namespace starling::bindings::numbering {\n", *lists, "}\n"])


def write_objects(groups: list[ForeignGroup]) -> str:
    heading = "// The objects whose addresses are predefined handles, generated from src/bindings/table/abis.\n"
    definitions = "".join(f"{declaration};\n" for group in groups for declaration in group.objects)
    return f"{heading}\n#include <mpi_types.h>\n\n{definitions}"
