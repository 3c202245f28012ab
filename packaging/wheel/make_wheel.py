"""Makes the Python wheel, which installs the portable tarball's prefix as that of a virtual environment.

A wheel cannot hold symbolic links, so each is replaced by a file that serves the same purpose.

usage: make_wheel.py TARBALL VERSION CC OUTPUT_FOLDER
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
NAME = "starling_mpi"


def replace_link(link: Path, compiler: str) -> None:
    target = link.resolve(strict=True)
    link.unlink()
    if link.suffix == ".so":
        # Only the linker uses such a name, and it takes a script in place of a library.
        link.write_text(f"INPUT({os.path.relpath(target, link.parent)})\n")
    elif ".so." in link.name:
        # A process that asked for both names would load a copy twice. This empty library depends on the real one.
        subprocess.run(
            [compiler, "-shared", "-nostdlib", "-o", link, f"-Wl,-soname,{link.name},-rpath,$ORIGIN", target],
            check=True,
        )
    else:
        shutil.copy(target, link)


def lay_out_prefix(tarball: str, prefix: Path, compiler: str) -> None:
    prefix.mkdir(parents=True)
    subprocess.run(["tar", "--extract", "--file", tarball, "--strip-components=1", "--directory", prefix], check=True)
    for link in [path for path in prefix.rglob("*") if path.is_symlink()]:
        replace_link(link, compiler)
    # mpi4py's wheels look for an MPI here. The copy has the same soname, so a process loads only one of the two.
    shutil.copy(prefix / "lib/starling/mpich/libmpi.so.12", prefix / "lib")


def main(tarball: str, version: str, compiler: str, output: str) -> None:
    with tempfile.TemporaryDirectory() as root:
        prefix = Path(root, f"{NAME}-{version}.data", "data")
        lay_out_prefix(tarball, prefix, compiler)

        information = Path(root, f"{NAME}-{version}.dist-info")
        (information / "licenses").mkdir(parents=True)
        shutil.copy(prefix / "share/doc/starling/copyright", information / "licenses")
        shutil.copy(HERE / "WHEEL", information)
        (information / "METADATA").write_text((HERE / "METADATA.in").read_text().replace("@VERSION@", version))
        subprocess.run([sys.executable, "-m", "wheel", "pack", "--dest-dir", output, root], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
