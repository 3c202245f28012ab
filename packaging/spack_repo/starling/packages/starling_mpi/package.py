"""Starling's recipe for Spack 1.0 or later. It is untested: it has never been run."""

from pathlib import Path

from spack.package import depends_on, find_libraries, license, provides, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class StarlingMpi(CMakePackage):
    """An implementation of MPI 5.0, which also runs programs that were built for MPICH or Open MPI."""

    # This is the clone that holds the recipe.
    git = Path(__file__).resolve().parents[5].as_uri()
    version("main", branch="main")

    license("MIT")
    provides("mpi@:5.0")
    requires("platform=linux")

    variant("fortran", default=True, description="Build the Fortran modules and mpifort")
    variant("libfabric", default=True, description="Build the fabric transport")
    variant("pmix", default=True, description="Start under launchers that serve PMIx")

    for tool in ("c", "cxx", "cmake@3.22:", "python@3.10:"):
        depends_on(tool, type="build")
    depends_on("fortran", type="build", when="+fortran")

    for headers in ("cli11", "fmt@9", "nlohmann-json", "valgrind~mpi~boost"):
        depends_on(headers, type="build")
    for library in ("elfutils", "hwloc@2.1:2", "libbacktrace", "libsodium cflags=-fPIC"):
        depends_on(library)
    depends_on("libfabric@1.9:", when="+libfabric")
    depends_on("pmix", when="+pmix")

    def cmake_args(self):
        # The build runs Spack's wrappers of the compilers, which work only within Spack.
        arguments = [
            self.define("STARLING_WRAPPER_CC", self["c"].cc),
            self.define("STARLING_WRAPPER_CXX", self["cxx"].cxx),
            self.define("STARLING_FORTRAN_COMPILER", self["fortran"].fortran if "+fortran" in self.spec else False),
        ]
        for name, headers in (("libfabric", "LIBFABRIC_INCLUDE_DIR"), ("pmix", "PMIX_INCLUDE_DIR")):
            arguments.append(self.define(headers, self.spec[name].prefix.include if f"+{name}" in self.spec else False))
        return arguments

    @property
    def libs(self):
        fortran = ["libstarling_fortran"] if "fortran" in self.spec.last_query.extra_parameters else []
        return find_libraries([*fortran, "libmpi_abi"], root=self.prefix.lib, shared=True, recursive=False)

    def setup_dependent_package(self, module, dependent_spec):
        self.spec.mpicc = self.prefix.bin.mpicc
        self.spec.mpicxx = self.prefix.bin.mpicxx
        if "+fortran" in self.spec:
            self.spec.mpifc = self.spec.mpif77 = self.prefix.bin.mpifort

    def setup_dependent_build_environment(self, env, dependent_spec):
        for setting, wrapper in (
            ("STARLING_CC", "spack_cc"),
            ("STARLING_CXX", "spack_cxx"),
            ("STARLING_FC", "spack_fc"),
        ):
            if compiler := getattr(dependent_spec.package.module, wrapper, None):
                env.set(setting, compiler)
