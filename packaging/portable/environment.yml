# The tools of the portable build, and the libraries that it does not take from Debian.
channels:
  - conda-forge
dependencies:
  - sysroot_linux-64 =2.28
  - gxx_linux-64 =12
  - gfortran_linux-64 =12
  - backtrace
  - elfutils
  - rattler-build =0.63
  - wheel
  - auditwheel
