# Fortran programs would lack a sanitizer's run time, and a cross build has no Fortran compiler for its target.
if(STARLING_SANITIZER OR CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
include(Libraries.cmake)

# Programs that were compiled elsewhere need no Fortran compiler here.
if(STARLING_FOREIGN_ABIS)
  fortran_library(mpich_fortran mpich mpich_abi layout.cpp sections.cpp)
  starling_foreign_library(mpich_fortran mpich mpifort 12)
  # Debian's name for the same library.
  starling_foreign_alias(mpich_fortran mpich libmpichfort.so.12)

  fortran_library(openmpi_fortran openmpi openmpi_abi)
  starling_foreign_library(openmpi_fortran openmpi mpi_mpifh 40)
  # The same library stands in for those of Open MPI's modules.
  starling_foreign_alias(openmpi_fortran openmpi libmpi_usempif08.so.40)
  starling_foreign_alias(openmpi_fortran openmpi libmpi_usempi_ignore_tkr.so.40)
endif()

find_program(STARLING_FORTRAN_COMPILER gfortran DOC "GNU Fortran or LLVM flang, for the modules and mpifort")
if(NOT STARLING_FORTRAN_COMPILER)
  message(STATUS "There is no gfortran, so mpif.h, the modules and mpifort are left out")
  return()
endif()

standard_fortran_library(starling_fortran ${STARLING_FORTRAN_COMPILER} ${PROJECT_BINARY_DIR})
install(TARGETS starling_fortran LIBRARY DESTINATION lib)
install(FILES $<TARGET_PROPERTY:starling_fortran,INCLUDE_FILES> DESTINATION include)
install(FILES $<TARGET_PROPERTY:starling_fortran,SHARED_FILES> DESTINATION share/starling/fortran)

# pkg-config gives the flags that mpifort does.
get_target_property(family starling_fortran COMPILER_FAMILY)
if(family STREQUAL gfortran)
  set(STARLING_FORTRAN_FLAGS "-fallow-argument-mismatch -frecord-gcc-switches" PARENT_SCOPE)
endif()
