"""Writes mpif.h and the sources of the modules, by filling in the templates in ../table."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from routines import NUMBERS, Binding, DummyArgument, Routine
from table import HANDLES, Constants

# Unlike the other sizes of strings, their values in C do not count a final null.
LENGTHS = ("MPI_MAX_INFO_VAL", "MPI_MAX_STRINGTAG_LEN")
ANY_TYPE = ("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {}", "!DEC$ ATTRIBUTES NO_ARG_CHECK :: {}", "!DIR$ IGNORE_TKR {}")


def for_flang(source: str) -> str:
    """Without C, flang refuses an element of a pointer or of an assumed-shape array as a buffer.

    Other compilers do not get that letter, since one may take it as leave to pass a section without copying it.
    """
    return source.replace("!DIR$ IGNORE_TKR", "!DIR$ IGNORE_TKR (TKRDMC)")


def statement(text: str, indent: int) -> str:
    return " &\n".join(textwrap.wrap(text, 118, initial_indent=" " * indent, subsequent_indent=" " * (indent + 4)))


def typed_constants(groups: list[Constants]) -> Iterator[tuple[str, str, int]]:
    """Each constant that Fortran has, with its C type."""
    for group in groups:
        if group.c_type in NUMBERS or group.c_type.removeprefix("MPI_") in HANDLES:
            for name, value in group.values.items():
                if not name.startswith(("MPI_T_", "MPI_F_")):
                    yield group.c_type, name, value - (name.startswith("MPI_MAX_") and name not in LENGTHS)


def older_constants(groups: list[Constants]) -> str:
    """Valid in both source forms."""
    return "\n".join(
        f"      {NUMBERS.get(c_type, 'INTEGER')} {name}\n      PARAMETER ({name}={value})"
        for c_type, name, value in typed_constants(groups)
    )


def f08_constants(groups: list[Constants]) -> str:
    return "\n".join(
        f"  {NUMBERS[c_type]}, PARAMETER :: {name} = {value}"
        if c_type in NUMBERS
        else f"  TYPE({c_type}), PARAMETER :: {name} = {c_type}({value})"
        for c_type, name, value in typed_constants(groups)
    )


def declare(dummy: DummyArgument, routine: Routine) -> Iterator[str]:
    fortran_type, shape = dummy.type, dummy.shape
    if dummy.choice:
        fortran_type, shape = "TYPE(*)", "(..)" if routine.descriptors else "(*)"
        if not routine.descriptors:
            yield from (directive.format(dummy.name) for directive in ANY_TYPE)
    attributes = [fortran_type]
    if routine.binding is not Binding.OLDER:
        attributes += [f"INTENT({dummy.intent})"] if dummy.intent else []
        if dummy.choice:
            outlives_call = routine.descriptors and routine.needs_stable_address(dummy)
        else:
            written_later = dummy.name == "newcomm" or dummy.parameter.kind.name == "bits"
            outlives_call = routine.asynchronous and (bool(shape) or written_later)
        attributes += ["ASYNCHRONOUS"] if outlives_call else []
    yield f"      {', '.join(attributes)} :: {dummy.name}{shape}"


def body(routine: Routine, name: str) -> str:
    names = [each.name for each in routine.dummies] + (["ierror"] if routine.has_ierror else [])
    sort = "FUNCTION" if routine.result else "SUBROUTINE"
    lines = [statement(f"{sort} {name}({', '.join(names)}){' BIND(C)' if routine.bind_c else ''}", 4), "      IMPORT"]
    lines += [f"      {NUMBERS[routine.result]} :: {name}"] if routine.result else []
    lines += [line for each in routine.dummies for line in declare(each, routine)]
    if routine.has_ierror:
        lines.append(f"      INTEGER{'' if routine.binding is Binding.OLDER else ', OPTIONAL, INTENT(OUT)'} :: ierror")
    return "\n".join([*lines, f"    END {sort}"])


def interface(generic: str, bodies: list[str]) -> str:
    return "\n".join([f"  INTERFACE {generic}".rstrip(), *bodies, "  END INTERFACE"])


def older_interface(routine: Routine, name: str) -> str:
    if not any(each.form == "memory" for each in routine.arguments):
        return interface("", [body(routine, name)])
    arguments = tuple(
        replace(each, type="TYPE(C_PTR)") if each.form == "memory" else each for each in routine.arguments
    )
    return interface(name, [body(routine, name), body(replace(routine, arguments=arguments), f"{name}_cptr")])


def interfaces(routines: list[Routine]) -> str:
    blocks = []
    for usual in ("MPI_", "PMPI_"):
        for generic, group in groupby(routines, key=lambda each: each.generic):
            forms = list(group)
            prefix = forms[0].prefix(usual)
            if forms[0].binding is Binding.OLDER:
                blocks.append(older_interface(forms[0], prefix + generic))
            else:
                bodies = [body(each, f"{prefix}{each.procedure.name}{each.suffix}") for each in forms]
                blocks.append(interface(prefix + generic, bodies))
    return "\n".join(blocks)


def sizeof_headings(highest_rank: int) -> Iterator[str]:
    """Valid in both source forms."""
    for rank in range(highest_rank + 1):
        shape = f"({','.join(':' * rank)})" if rank else ""
        yield (
            f"      SUBROUTINE MPI_SIZEOF_RANK{rank}(X, SIZE, IERROR)\n"
            f"        CLASS(*), INTENT(IN) :: X{shape}\n"
            "        INTEGER, INTENT(OUT) :: SIZE\n"
            "        INTEGER, OPTIONAL, INTENT(OUT) :: IERROR\n"
        )


def sizeof_interfaces(highest_rank: int) -> str:
    return "\n".join(f"{heading}      END SUBROUTINE" for heading in sizeof_headings(highest_rank))


def sizeof_definitions(highest_rank: int) -> str:
    statements = "        SIZE = STORAGE_SIZE(X) / 8\n        IF (PRESENT(IERROR)) IERROR = 0\n"
    return "\n".join(f"{heading}{statements}      END SUBROUTINE" for heading in sizeof_headings(highest_rank))
