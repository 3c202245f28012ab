# Each test compiles a program with a wrapper, as a user would, and runs it.
if(NOT TARGET mpifort)
  skipped_without(fortran mpifort)
  return()
endif()

add_custom_target(test_fortran)
add_dependencies(test_fortran mpicc mpifort mpiexec)

# This target exists only so that c_side.c gets the project's warnings and the linter's attention.
add_library(fortran_c_side OBJECT c_side.c)
target_link_libraries(fortran_c_side PRIVATE mpi_abi)

# fortran_test(NAME PROGRAM [SLOW] [FLAGS WORDS...]) uses the wrappers that ${cc} and ${fc} name.
function(fortran_test name program)
  cmake_parse_arguments(PARSE_ARGV 2 test SLOW "" FLAGS)
  add_test(NAME fortran.${name} COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/build-and-run $<TARGET_FILE:mpiexec> ${cc}
                                        ${fc} ${program} ${test_FLAGS})
  set_tests_properties(fortran.${name} PROPERTIES TIMEOUT 600)
  if(test_SLOW)
    set_tests_properties(fortran.${name} PROPERTIES LABELS slow)
  endif()
endfunction()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(cc $<TARGET_FILE:mpicc>)

# standard_fortran_tests(HEAD LIBRARY COMPILER PREFIX) adds fortran.HEAD*, for the bindings of the standard ABI.
function(standard_fortran_tests head library compiler prefix)
  get_target_property(family ${library} COMPILER_FAMILY)
  set(fc ${prefix}/bin/mpifort)
  foreach(binding 77 90 2008)
    fortran_test(${head}arguments.${binding} arguments FLAGS -DBINDING=${binding})
    fortran_test(${head}extensions.${binding} extensions FLAGS -DBINDING=${binding})
  endforeach()
  fortran_test(${head}sections sections)
  fortran_test(${head}legacy legacy)
  fortran_test(${head}legacy.no_underscore legacy FLAGS -fno-underscoring)
  if(family STREQUAL gfortran)
    fortran_test(${head}legacy.two_underscores legacy FLAGS -fsecond-underscore)
  endif()
  fortran_test(${head}arguments.fixed arguments SLOW FLAGS -DBINDING=2008 -O2 -fno-PIE -no-pie)
  fortran_test(${head}arguments.portable portable SLOW FLAGS -DBINDING=2008)
  set_tests_properties(fortran.${head}arguments.portable PROPERTIES ENVIRONMENT
                                                                    MODULE_SOURCES=${prefix}/share/starling/fortran)

  add_test(NAME fortran.${head}kinds COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kinds_test.py
                                             ${prefix} ${compiler} ${family})
  set_tests_properties(fortran.${head}kinds PROPERTIES TIMEOUT 600)
endfunction()

standard_fortran_tests("" starling_fortran ${STARLING_FORTRAN_COMPILER} ${PROJECT_BINARY_DIR})
add_subdirectory(flang)

# The same programs, built for Debian's MPICH and Open MPI.
set(pie -fPIE -pie)
set(fixed -fno-PIE -no-pie)
foreach(abi mpich openmpi)
  find_file(${abi}_mpif ${abi}/mpif.h)
  if(NOT STARLING_FOREIGN_ABIS OR NOT ${abi}_mpif)
    skipped_test(fortran.${abi} "it needs the foreign ABIs, and the mpif.h of ${abi}")
    continue()
  endif()
  add_dependencies(test_fortran ${abi}_fortran starling_audit)
  set(cc mpicc.${abi})
  set(fc mpifort.${abi})
  foreach(linkage pie fixed)
    set(flags FLAGS -O0 -fallow-argument-mismatch -DPEER -DPEER_${abi} ${${linkage}})
    fortran_test(${abi}.${linkage}.legacy legacy SLOW ${flags})
    foreach(binding 77 90 2008)
      fortran_test(${abi}.${linkage}.arguments.${binding} arguments SLOW ${flags} -DBINDING=${binding})
    endforeach()
    if(abi STREQUAL mpich)
      fortran_test(${abi}.${linkage}.sections sections SLOW ${flags})
    endif()
  endforeach()
  set_tests_properties(fortran.${abi}.fixed.arguments.2008 PROPERTIES LABELS "")
endforeach()
