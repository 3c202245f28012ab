"""Checks that each folder under src/ includes only the folders below it, and that only bindings/ knows mpi.h."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. Folders that share a level do not include one another.
LEVELS = (
    {"base"},
    {"job"},
    {"datatype"},
    {"transport"},
    {"message"},
    {"coll"},
    {"comm"},
    {"io", "rma", "spawn", "topology"},
    {"check"},
    {"tool"},
    {"bindings"},
)
PROGRAMS = {"launcher": {"job", "base"}, "cli": {"transport", "job", "base"}, "wrappers": {"job", "base"}}
BELOW = {
    folder: set[str]().union(*LEVELS[:height]) for height, level in enumerate(LEVELS) for folder in level
} | PROGRAMS

SOURCE_SUFFIXES = {".c", ".cpp", ".h", ".hpp"}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def objection(folder: str, included: str, quoted: bool) -> str | None:
    """Why a file in the folder may not have this #include, if it may not."""
    parts = Path(included).parts
    if parts[-1] in ("mpi.h", "mpi_types.h"):
        return None if folder == "bindings" else "only bindings/ may include mpi.h"
    if ".." in parts or (quoted and parts[0] not in BELOW):
        return f"write {included} as a path from src/"
    if parts[0] in BELOW and parts[0] != folder and parts[0] not in BELOW[folder]:
        return f"{folder}/ may not include {included}: {parts[0]}/ is not below it"
    return None


def faults(source: Path) -> Iterator[str]:
    files = sorted(path for path in source.rglob("*") if path.suffix in SOURCE_SUFFIXES)
    if not files:
        yield f"{source}: there are no sources here"
    for path in files:
        folder = path.relative_to(source).parts[0]
        if folder not in BELOW:
            yield f"{path}: {folder} is no layer. Give it a place in {Path(__file__).name}"
            continue
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if (match := INCLUDE.match(line)) and (why := objection(folder, match[2], quoted=match[1] == '"')):
                yield f"{path}:{number}: {why}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the src folder")
    if found := list(faults(parser.parse_args().source)):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
