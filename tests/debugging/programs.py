"""Runs this folder's programs. A test file is run as `FILE BUILD_FOLDER [WORD...]`, and its tests' waits overlap."""

import atexit
import os
import re
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
SOURCES = Path(__file__).parent
PATH = f"{BUILD}/bin:{BUILD}/tests/debugging:{os.environ['PATH']}"


def line_of(source, name):
    """Such as "hangs.c:12", for the statement that a comment marks with @name."""
    lines = (SOURCES / source).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if re.search(rf"@{name}\b", line))
    while lines[number - 2].endswith(","):
        number -= 1
    return f"{source}:{number}"


def start(command, folder=None, **variables):
    process = subprocess.Popen(
        ["bash", "-c", f"exec {command}"],
        cwd=folder,
        env=os.environ | {"PATH": PATH} | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    atexit.register(process.kill)  # A test that fails leaves nothing running.
    return process


def finish(process, code):
    """Its output and its errors."""
    output, errors = process.communicate(timeout=90)
    assert process.returncode == code, f"exit code {process.returncode}\n{output}{errors}"
    return output, errors


def errors_of(command, code=0, folder=None, **variables):
    return finish(start(command, folder, **variables), code)[1]


def expect(text, *parts):
    for part in parts:
        assert part in text, f"{part!r} is not in:\n{text}"


def run_tests(names):
    """Each test is given a scratch folder."""
    words = sys.argv[2:] or [""]
    tests = [test for name, test in names.items() if name.startswith("test_") and any(word in name for word in words)]

    def passes(test):
        try:
            with tempfile.TemporaryDirectory() as folder:
                test(Path(folder))
        except Exception:
            print(f"FAILED {test.__name__}\n{traceback.format_exc()}", flush=True)
            return False
        return True

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(passes, tests))
    print(f"{sum(results)} of {len(results)} passed")
    sys.exit(0 if results and all(results) else 1)
