"""Runs clang-tidy on every source of a configured build, two runs at a time.

Most of clang-tidy's time goes in walking the same library headers again for each file. So the sources of a target are
concatenated and checked together, and findings are mapped back to their lines. They are concatenated rather than
included because some checks look only at the main file. Files that do not compile together, as when two have the same
private name, are checked in halves.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

CONFIGURATION = Path(__file__).resolve().parent.parent / ".clang-tidy"
RUNS_AT_ONCE = 2
# These only tune GCC, and clang does not know them all.
IGNORED_FLAGS = re.compile(
    r"-O|--param|-Wno-subobject-linkage|-freorder-functions|-fno-(tree|ipa|if|dse|thread-jumps|forward)\b"
)


@dataclass(frozen=True)
class Unit:
    """Sources that are compiled alike."""

    flags: tuple[str, ...]
    sources: tuple[Path, ...]


def parts_of(source: Path) -> list[Path]:
    """The sources that a unity source includes, or else the source itself."""
    parts = re.findall(r'^#include "(/.*\.cpp)"$', source.read_text(), re.MULTILINE)
    return [Path(part).resolve() for part in parts] or [source]


def read_units(build: Path) -> list[Unit]:
    """One for each target and set of flags, the largest first."""
    groups: dict[tuple[str, tuple[str, ...]], list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        _compiler, *words = shlex.split(entry["command"])
        flags, output = words[: words.index("-o")], words[words.index("-o") + 1]
        if "-Winvalid-pch" in flags:  # Clang cannot read GCC's precompiled header, which follows as `-include FILE`.
            start = flags.index("-Winvalid-pch")
            del flags[start : start + 3]
        checked_flags = tuple(flag for flag in flags if not IGNORED_FLAGS.match(flag))
        groups[output.partition(".dir/")[0], checked_flags].extend(parts_of(Path(entry["file"]).resolve()))
    units = [Unit(flags, tuple(sources)) for (_target, flags), sources in groups.items()]
    return sorted(units, key=lambda unit: -sum(source.stat().st_size for source in unit.sources))


def numbered_lines(source: Path, build: Path) -> list[tuple[Path, int, str]]:
    """Generated code is checked too, for the templates that only it uses, but not for the style of its names."""
    lines = [(source, number, line) for number, line in enumerate(source.read_text().splitlines(), start=1)]
    if not source.is_relative_to(build.resolve()):
        return lines
    begin, end = ((source, 1, f"// NOLINT{edge}(readability-identifier-naming)") for edge in ("BEGIN", "END"))
    return [begin, *lines, end]


def check(unit: Unit, build: Path) -> str:
    """What clang-tidy objects to, or nothing."""
    lines = [line for source in unit.sources for line in numbered_lines(source, build)]
    # A local name may harmlessly shadow a name in a file that is compiled separately. The compiler checks shadowing.
    flags = [*unit.flags, "-Wno-shadow", *sorted({f"-iquote{source.parent}" for source in unit.sources})]
    with tempfile.NamedTemporaryFile("w", suffix=unit.sources[0].suffix) as joined:
        joined.writelines(f"{line}\n" for _path, _number, line in lines)
        joined.flush()
        command = ["clang-tidy-19", "--quiet", f"--config-file={CONFIGURATION}", joined.name, "--", *flags]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode == 0:
        return ""

    def original_place(match: re.Match[str]) -> str:
        path, number, _line = lines[int(match[1]) - 1]
        return f"{path}:{number}"

    report = re.sub(rf"{re.escape(joined.name)}:(\d+)", original_place, result.stdout)
    clash = re.search(r".*\[clang-diagnostic-error\]", report)
    if not clash or len(unit.sources) == 1:
        return report or f"clang-tidy ended with status {result.returncode} on {unit.sources[0]}\n"
    print(f"checking {len(unit.sources)} files in halves, which is slower, because together: {clash[0]}", flush=True)
    middle = len(unit.sources) // 2
    return "".join(check(replace(unit, sources=half), build) for half in (unit.sources[:middle], unit.sources[middle:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="a build folder, with its generated files made")
    parser.add_argument("required", type=Path, nargs="*", help="sources that the build must have")
    arguments = parser.parse_args()
    units = read_units(arguments.build)
    compiled = {source for unit in units for source in unit.sources}
    reports = [f"{path}: no target compiles it\n" for path in arguments.required if path.resolve() not in compiled]
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        reports += pool.map(lambda unit: check(unit, arguments.build), units)
    if any(reports):
        sys.exit("".join(reports))


if __name__ == "__main__":
    main()
