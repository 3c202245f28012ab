"""Checks that each folder under src/ includes only the folders below it, and that only bindings/ knows mpi.h."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. Folders that share a level do not include one another.
LEVELS = (
    {"base"},
    {"recording"},
    {"job"},
    {"gpu"},
    {"datatype"},
    {"transport"},
    {"progress"},
    {"request"},
    {"pt2pt"},
    {"coll"},
    {"diagnosis", "recovery"},
    {"comm"},
    {"io", "rma", "spawn", "topology"},
    {"check"},
    {"tool"},
    {"bindings"},
)
PROGRAMS = {
    "launcher": {"job", "recording", "base"},
    "cli": {"comm", "pt2pt", "progress", "transport", "gpu", "job", "base"},
    "inspector": {"job", "base"},
    "wrappers": {"job", "base"},
}
BELOW = {
    folder: set[str]().union(*LEVELS[:height]) for height, level in enumerate(LEVELS) for folder in level
} | PROGRAMS

# The subfolders of these folders are layers too, from the bottom up. "" stands for the files of the folder itself.
SUBLEVELS = {
    "coll": ("", "shm", "algorithms", "sequence"),
    "launcher": ("events", "options", "placement", "abi", "stdio", "schedulers", "daemons", "family", "diagnosis", ""),
}

SOURCE_SUFFIXES = {".c", ".cpp", ".h", ".hpp"}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def subfolder_of(parts: tuple[str, ...]) -> str:
    return parts[1] if len(parts) > 2 else ""


def include_error(file: tuple[str, ...], included: str, quoted: bool) -> str | None:
    """Why the file, given as the parts of its path from src/, may not have this #include. None if it may."""
    folder = file[0]
    parts = Path(included).parts
    if parts[-1] in ("mpi.h", "mpi_types.h"):
        return None if folder == "bindings" else "only bindings/ may include mpi.h"
    if ".." in parts or (quoted and parts[0] not in BELOW):
        return f"write {included} as a path from src/"
    if parts[0] in BELOW and parts[0] != folder and parts[0] not in BELOW[folder]:
        return f"{folder}/ may not include {included}: {parts[0]}/ is not below it"
    order = SUBLEVELS.get(folder, ()) if parts[0] == folder else ()
    if subfolder_of(parts) in order and order.index(subfolder_of(parts)) > order.index(subfolder_of(file)):
        return f"{Path(*file[:-1])}/ may not include {included}: {Path(included).parent}/ is not below it"
    return None


def faults(source: Path) -> Iterator[str]:
    files = sorted(path for path in source.rglob("*") if path.suffix in SOURCE_SUFFIXES)
    if not files:
        yield f"{source}: there are no sources here"
    for path in files:
        file = path.relative_to(source).parts
        folder = file[0]
        if folder not in BELOW or (folder in SUBLEVELS and subfolder_of(file) not in SUBLEVELS[folder]):
            name = folder if folder not in BELOW else f"{folder}/{subfolder_of(file)}"
            yield f"{path}: {name} is no layer. Give it a place in {Path(__file__).name}"
            continue
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if (match := INCLUDE.match(line)) and (why := include_error(file, match[2], quoted=match[1] == '"')):
                yield f"{path}:{number}: {why}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the src folder")
    if found := list(faults(parser.parse_args().source)):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
