"""Shows that every procedure of mpi.h succeeds in some test.

procedures.py wrap HEADER SOURCE    writes a profiling wrapper for each, which notes its success (see record.h)
procedures.py check HEADER RECORD   fails, naming those that never succeeded
"""

import re
import sys
from pathlib import Path


def wrapper(index, returns, name, parameters):
    """The wrapper is a weak symbol, since a test of the profiling interface has wrappers of its own."""
    arguments = re.findall(r"\b(?!void\b)(\w+)(?:\[\d*\])*(?:,|$)", parameters)
    call = f"P{name}({', '.join(arguments)})"
    note = f"note_success({index});"
    if name == "MPI_Abort":
        body = f"{note} return {call};"
    elif returns != "int" or name.endswith("_toint"):
        body = f"{returns} returned = {call}; {note} return returned;"
    else:
        body = f"int returned = {call}; if (returned == MPI_SUCCESS) {{ {note} }} return returned;"
    return f"__attribute__((weak)) {returns} {name}({parameters}) {{\n  {body}\n}}\n"


def wrap(procedures, source):
    opening = f'#include <mpi.h>\n\n#include "record.h"\n\nconst int procedure_count = {len(procedures)};\n'
    source.write_text("\n".join([opening, *(wrapper(index, *each) for index, each in enumerate(procedures))]))


def check(procedures, record):
    noted = zip(procedures, record.read_bytes(), strict=True)
    if missed := [name for (_, name, _), succeeded in noted if not succeeded]:
        sys.exit("\n  ".join([f"{len(missed)} of {len(procedures)} procedures succeeded in no test:", *missed]))
    print(f"Each of the {len(procedures)} procedures succeeded in some test.")


if __name__ == "__main__":
    command, header, path = sys.argv[1:]
    declared = re.findall(r"^(\w+) (MPI_\w+)\(([^)]*)\)", Path(header).read_text(), re.MULTILINE)
    {"wrap": wrap, "check": check}[command](declared, Path(path))
