"""Makes one ABI's shims.cpp and, for the standard ABI, mpif.h and the sources of the modules."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from string import Template

import modules
from generate import update
from routines import Binding, FortranTable, Routine
from shims import ABIS, write_shims
from table import HANDLES, Constants, Procedure, TableError, Vocabulary, read_chapter, read_constants

OWN_TABLE = Path(__file__).resolve().parent.parent / "table"
TABLE = OWN_TABLE.parent.parent / "table"
REMOVED = TABLE / "chapters/removed.txt"


def fill(template: str, **values: str) -> str:
    return Template((OWN_TABLE / f"{template}.in").read_text()).substitute(values)


def for_each_handle(template: str) -> str:
    return "".join(fill(template, type=name) for name in HANDLES).rstrip()


def fortran_files(routines: dict[Binding, list[Routine]], constants: list[Constants]) -> dict[str, str]:
    extensions = [group for group in constants if any(name.startswith("MPIX_") for name in group.values)]
    constants = [group for group in constants if group not in extensions]
    declarations = fill("declarations", constants=modules.older_constants(constants)).rstrip()
    sizeof = modules.sizeof_interfaces(15)

    def interfaces(binding: Binding, extension: bool = False) -> str:
        return modules.interfaces([each for each in routines[binding] if each.extension == extension])

    def mpi_f08(binding: Binding) -> str:
        sections = binding is Binding.F08_SECTIONS
        return fill(
            "mpi_f08.f90",
            constants=modules.f08_constants(constants),
            interfaces=interfaces(binding),
            attribute_callbacks="\n".join(
                fill("attribute_callbacks", name=name, type=handle, old=f"old{name.lower()}", holder=handle.lower())
                for name, handle in (("Comm", "Comm"), ("Type", "Datatype"), ("Win", "Win"))
            ).rstrip(),
            sections=".TRUE." if sections else ".FALSE.",
            suffix="_f08ts" if sections else "_f08",
            any_buffer="      TYPE(*), ASYNCHRONOUS :: buf(..)" if sections else any_buffer,
        )

    any_buffer = "\n".join([*(each.format("buf") for each in modules.ANY_TYPE), "      TYPE(*) :: buf(*)"])
    return {
        "mpif.h": fill("mpif.h", declarations=declarations, sizeof=modules.sizeof_interfaces(7)),
        "mpi_f08_types.f90": fill(
            "mpi_f08_types.f90",
            handles=for_each_handle("handle"),
            comparisons=for_each_handle("comparisons"),
            sizeof=sizeof,
            sizeof_definitions=modules.sizeof_definitions(15),
        ),
        "mpi.f90": fill(
            "mpi.f90",
            declarations=declarations,
            interfaces=interfaces(Binding.OLDER),
            any_buffer=any_buffer,
        ),
        "mpi_f08.f90": mpi_f08(Binding.F08_SECTIONS),
        "mpi_f08_portable.f90": mpi_f08(Binding.F08),
        "mpif-ext.h": fill("mpif-ext.h", constants=modules.older_constants(extensions)),
        "mpi_ext.f90": fill(
            "mpi_ext.f90",
            older_constants=modules.older_constants(extensions),
            older_interfaces=interfaces(Binding.OLDER, extension=True),
            f08_constants=modules.f08_constants(extensions),
            f08_interfaces=interfaces(Binding.F08, extension=True),
        ),
    }


def procedures_in(chapters: list[Path], foreign_kinds: bool) -> list[Procedure]:
    kinds = [*sorted(TABLE.glob("kinds/*.txt")), *([TABLE / "abis/kinds.txt"] if foreign_kinds else [])]
    vocabulary = Vocabulary("\n".join(path.read_text() for path in kinds))
    return [procedure for path in chapters for procedure in read_chapter(path.read_text(), vocabulary).procedures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("abi", choices=ABIS)
    parser.add_argument("folder", type=Path, help="where the files go")
    parser.add_argument("--compiler", choices=("gfortran", "flang"), default="gfortran")
    arguments = parser.parse_args()
    flang = arguments.compiler == "flang"
    abi = replace(ABIS[arguments.abi], only_c_descriptors=flang)

    chapters = sorted(set(TABLE.glob("chapters/*.txt")) - {REMOVED})
    table = FortranTable((OWN_TABLE / "parameters.txt").read_text())
    try:
        routines = {
            binding: table.routines(procedures_in(chapters, binding in abi.with_foreign_kinds), binding)
            for binding in abi.bindings
        }
    except TableError as error:
        sys.exit(str(error))
    removed = table.routines(procedures_in([REMOVED], foreign_kinds=False), Binding.OLDER)

    files = {}
    if arguments.abi == "standard":
        files = fortran_files(routines, read_constants((TABLE / "constants.txt").read_text()))
        if flang:
            files = {name: modules.for_flang(text) for name, text in files.items()}
    called = [each for group in (*routines.values(), removed) for each in group]
    if arguments.abi == "standard":
        called = [table.with_kinds_checked(each) for each in called]
    files["shims.cpp"] = write_shims(called, abi)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        update(arguments.folder / name, text)


if __name__ == "__main__":
    main()
