# The portable tarball as a conda package. packaging/portable/pack runs rattler-build on this.

package:
  name: starling-mpi
  version: ${{ env.get("PACKAGE_VERSION") }}

source:
  path: ${{ env.get("PACKAGE_TARBALL") }}

build:
  script: cp -a bin include lib share "$PREFIX"
  dynamic_linking:
    binary_relocation: false

requirements:
  run:
    - __glibc >=2.28
  # Other MPIs have commands and headers of the same names.
  run_constraints:
    - mpich * starling_*
    - openmpi * starling_*
    - impi_rt <0a0
    - mvapich <0a0
    - psmpi <0a0

about:
  summary: An implementation of MPI 5.0
  license: MIT AND BSD-2-Clause AND BSD-3-Clause AND ISC AND LGPL-3.0-or-later AND Zlib AND 0BSD AND bzip2-1.0.6
  license_file:
    - share/doc/starling/copyright
    - share/doc/starling/licences/
