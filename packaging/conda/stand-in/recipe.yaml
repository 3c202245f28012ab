# conda-forge's programs depend on `mpich` or `openmpi` by name, and conda has no way for one package to provide another.
# So each name has a stand-in, which puts links to Starling's libraries for that ABI where the programs look.

context:
  starling_version: ${{ env.get("PACKAGE_VERSION") }}

package:
  name: ${{ peer }}
  version: ${{ peer_version }}

build:
  string: starling_${{ starling_version }}
  script: cd "$PREFIX/lib" && ln -s "starling/$PKG_NAME"/*.so.* .

requirements:
  host:
    - starling-mpi ==${{ starling_version }}
  run:
    - starling-mpi ==${{ starling_version }}
    - mpi 1.0.* ${{ peer }}

about:
  summary: Starling in place of ${{ peer }}
  license: MIT
