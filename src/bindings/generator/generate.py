"""Makes mpi.h and, for each chapter of the table, a C++ file of entry points.

The library itself includes mpi_types.h, which is mpi.h without the procedures. A foreign ABI has more chapters,
and also gets numbering.hpp and objects.cpp.
"""

import argparse
import sys
from pathlib import Path
from string import Template

from c_header import define, write_header
from entry_points import write_chapter
from foreign import declare_symbols, define_foreign, read_foreign_constants, write_numbering, write_objects
from table import Constants, TableError, Vocabulary, read_chapter, read_constants

ABI_TITLES = {"standard": "the standard ABI", "mpich": "MPICH's ABI", "openmpi": "Open MPI's ABI"}


def update(path: Path, text: str) -> None:
    """Leaves a file that would not change alone, so that what includes it is not compiled again."""
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def standard_ending(abi: Path, constants: list[Constants]) -> str:
    """What follows the prototypes in the header that is installed. The library itself does not include it."""
    values = {name: value for group in constants for name, value in group.values.items()}
    names = ("removed.h.in", "type_tags.h.in", "with_fortran.h.in")
    parts = (Template((abi / name).read_text()).substitute(values) for name in names)
    return "".join(f"\n\n{part.rstrip()}" for part in parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="the folder that holds the table")
    parser.add_argument("header", type=Path, help="where mpi.h goes")
    parser.add_argument("sources", type=Path, help="the folder where CHAPTER.cpp goes")
    parser.add_argument("--abi", choices=ABI_TITLES, default="standard")
    arguments = parser.parse_args()
    table: Path = arguments.table
    abi = table / "abis" / arguments.abi
    for folder in (arguments.header.parent, arguments.sources):
        folder.mkdir(parents=True, exist_ok=True)

    kind_paths = sorted(table.glob("kinds/*.txt"))
    chapter_paths = sorted(table.glob("chapters/*.txt"))
    constants = read_constants((table / "constants.txt").read_text())
    definitions = [define(group) for group in constants]
    symbols = ""
    if arguments.abi != "standard":
        kind_paths.append(abi.parent / "kinds.txt")
        chapter_paths += [abi.parent / "conversions.txt", abi / "extensions.txt"]
        try:
            groups = read_foreign_constants((abi / "constants.txt").read_text(), constants)
        except TableError as error:
            sys.exit(f"{abi / 'constants.txt'}: {error}")
        definitions = [define_foreign(group) for group in groups]
        symbols = declare_symbols(groups)
        update(arguments.sources / "numbering.hpp", write_numbering(groups))
        update(arguments.sources / "objects.cpp", write_objects(groups))

    vocabulary = Vocabulary("\n".join(path.read_text() for path in kind_paths))
    chapters = []
    for path in chapter_paths:
        try:
            chapters.append(read_chapter(path.read_text(), vocabulary))
            update(arguments.sources / f"{path.stem}.cpp", write_chapter(chapters[-1]))
        except TableError as error:
            sys.exit(f"{path}: {error}")
    template = Template((table / "mpi.h.in").read_text()).safe_substitute(
        abi=ABI_TITLES[arguments.abi],
        types=(abi / "types.h.in").read_text().rstrip(),
        constants="\n\n".join(definitions),
        symbols=symbols,
    )
    ending = standard_ending(abi, constants) if arguments.abi == "standard" else ""
    update(arguments.header, write_header(template.replace("$prototypes", f"$prototypes{ending}"), chapters))
    update(arguments.sources / "mpi_types.h", write_header(template, []))


if __name__ == "__main__":
    main()
