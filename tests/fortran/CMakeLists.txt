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
  add_test(NAME fortran.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-and-run $<TARGET_FILE:mpiexec> ${cc} ${fc}
                                        ${program} ${test_FLAGS})
  set_tests_properties(fortran.${name} PROPERTIES TIMEOUT 600)
  if(test_SLOW)
    set_tests_properties(fortran.${name} PROPERTIES LABELS slow)
  endif()
endfunction()

set(cc $<TARGET_FILE:mpicc>)
set(fc $<TARGET_FILE:mpifort>)
foreach(binding 77 90 2008)
  fortran_test(arguments.${binding} arguments FLAGS -DBINDING=${binding})
  fortran_test(extensions.${binding} extensions FLAGS -DBINDING=${binding})
endforeach()
fortran_test(sections sections)
fortran_test(legacy legacy)
fortran_test(legacy.no_underscore legacy FLAGS -fno-underscoring)
fortran_test(legacy.two_underscores legacy FLAGS -fsecond-underscore)
fortran_test(arguments.fixed arguments SLOW FLAGS -DBINDING=2008 -fno-PIE -no-pie)
fortran_test(arguments.portable portable SLOW FLAGS -DBINDING=2008)
set_tests_properties(fortran.arguments.portable PROPERTIES ENVIRONMENT
                                                           MODULE_SOURCES=${PROJECT_BINARY_DIR}/src/bindings/fortran/standard)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME fortran.kinds COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/kinds_test.py
                                    ${PROJECT_BINARY_DIR} ${STARLING_FORTRAN_COMPILER})
set_tests_properties(fortran.kinds PROPERTIES TIMEOUT 600)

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
