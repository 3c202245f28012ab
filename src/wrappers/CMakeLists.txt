include(${PROJECT_SOURCE_DIR}/cmake/Programs.cmake)

starling_layer(wrappers COLD EXCEPT main.cpp USES job)

# starling_wrapper(NAME LANGUAGE VARIABLE COMPILER FAMILY [ALIASES...]) runs the compiler that the cache variable names,
# or else COMPILER. A package names one that is on the PATH of any machine.
function(starling_wrapper name language variable compiler family)
  set(${variable} "" CACHE STRING "The name or path of the compiler that ${name} runs, if not the build's own")
  if(${variable})
    set(compiler ${${variable}})
  endif()
  starling_program(${name} main.cpp USES wrappers ALIASES ${ARGN})
  target_compile_definitions(${name} PRIVATE LANGUAGE=${language}_language COMPILER="${compiler}" FAMILY=${family})
endfunction()

starling_wrapper(mpicc c STARLING_WRAPPER_CC ${CMAKE_C_COMPILER} other)
# Meson tries all three names and takes the highest version, so no name may be left to another MPI.
starling_wrapper(mpicxx cxx STARLING_WRAPPER_CXX ${CMAKE_CXX_COMPILER} other mpic++ mpiCC)
if(TARGET starling_fortran)
  get_target_property(family starling_fortran COMPILER_FAMILY)
  starling_wrapper(mpifort fortran STARLING_WRAPPER_FC ${STARLING_FORTRAN_COMPILER} ${family} mpif90 mpif77)
  add_dependencies(mpifort starling_fortran)
endif()

# Makefiles name other MPIs' libraries, as in `mpicc main.c -lmpi`. In this folder each such name is a symbolic link to
# a library of Starling's, whose own name is what the linker records.
set(alias_folder ${PROJECT_BINARY_DIR}/lib/starling/link)
file(MAKE_DIRECTORY ${alias_folder})
function(starling_link_aliases library)
  foreach(name IN LISTS ARGN)
    file(CREATE_LINK ../../lib${library}.so ${alias_folder}/lib${name}.so SYMBOLIC)
    install(FILES ${alias_folder}/lib${name}.so DESTINATION lib/starling/link)
  endforeach()
endfunction()

starling_link_aliases(mpi_abi mpi mpi_abi mpi_mt mpich mpi++ mpi_cxx mpicxx mpichcxx open-pal open-rte)
set(fortran_names mpifort mpichfort mpichf90 fmpich mpi_mpifh mpi_usempi mpi_usempi_ignore_tkr mpi_usempif08 mpi_f77
                  mpi_f90)
if(TARGET starling_fortran)
  starling_link_aliases(starling_fortran ${fortran_names})
else()
  starling_link_aliases(mpi_abi ${fortran_names})
endif()
