#include "wrappers/language.hpp"

#include <cerrno>

#include "job/command_settings.hpp"

namespace starling::wrappers {

Language c_language() {
  return {.compiler_options = {"-cc="},
          .compiler_setting = &job::c_compiler_setting,
          .compiler_variables = {"OMPI_CC", "MPICH_CC", "I_MPI_CC"},
          .flag_variables = {"OMPI_CPPFLAGS", "OMPI_CFLAGS", "I_MPI_CFLAGS"},
          .libraries = {"mpi_abi"}};
}

Language cxx_language() {
  return {.compiler_options = {"-cxx="},
          .compiler_setting = &job::cxx_compiler_setting,
          .compiler_variables = {"OMPI_CXX", "MPICH_CXX", "I_MPI_CXX"},
          .flag_variables = {"OMPI_CPPFLAGS", "OMPI_CXXFLAGS", "I_MPI_CXXFLAGS"},
          .libraries = {"mpi_abi"}};
}

Language fortran_language() {
  Language language{.compiler_options = {"-fc=", "-f90=", "-f77="},
                    .compiler_setting = &job::fortran_compiler_setting,
                    .compiler_variables = {"OMPI_FC", "MPICH_FC", "MPICH_F90", "I_MPI_F90", "I_MPI_FC"},
                    .flag_variables = {"OMPI_FCFLAGS", "I_MPI_FCFLAGS"},
                    .libraries = {"starling_fortran", "mpi_abi"},
                    .has_kinds = true};
  if (std::string_view(program_invocation_short_name) == "mpif77") {
    language.compiler_variables.insert(language.compiler_variables.begin(), {"OMPI_F77", "MPICH_F77", "I_MPI_F77"});
    language.flag_variables.push_back("I_MPI_FFLAGS");
  }
  return language;
}

}  // namespace starling::wrappers
