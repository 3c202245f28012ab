# The same tests with LLVM flang. They have a second prefix, which shares this build's engine and programs, and whose
# Fortran library and modules are built when the tests are run.
find_program(FLANG NAMES flang-new-19 flang-19)
if(NOT FLANG)
  skipped_test(fortran.flang "it needs LLVM flang 19")
  set_tests_properties(fortran.flang PROPERTIES LABELS slow)
  return()
endif()

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
standard_fortran_library(flang_fortran ${FLANG} ${prefix})
set_target_properties(flang_fortran PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
# mpifort is a copy, because it finds its prefix from where it is.
add_custom_target(
  flang_prefix
  COMMAND ${CMAKE_COMMAND} -E make_directory ${prefix}/bin
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:mpifort> ${prefix}/bin
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:mpiexec> ${prefix}/bin/mpiexec
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:mpi_abi> ${prefix}/lib/$<TARGET_LINKER_FILE_NAME:mpi_abi>
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:mpi_abi> ${prefix}/lib/$<TARGET_SONAME_FILE_NAME:mpi_abi>
  VERBATIM)
add_dependencies(flang_prefix flang_fortran)

standard_fortran_tests(flang. flang_fortran ${FLANG} ${prefix})

set(fc ${prefix}/bin/mpifort)
fortran_test(flang.abort abort)
set_tests_properties(fortran.flang.abort PROPERTIES PASS_REGULAR_EXPRESSION "buffered by flang")

get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT STARLING_FC=${FLANG})

get_target_property(family starling_fortran COMPILER_FAMILY)
if(family STREQUAL gfortran)
  set(fc $<TARGET_FILE:mpifort>)
  fortran_test(flang.gfortran_program sections)
  set_tests_properties(fortran.flang.gfortran_program PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${prefix}/lib
                       PASS_REGULAR_EXPRESSION "array descriptors are not those of the Fortran compiler")
  list(APPEND tests fortran.flang.gfortran_program)
endif()
set_tests_properties(${tests} PROPERTIES LABELS slow FIXTURES_REQUIRED flang)

add_test(NAME fortran.flang.build
         COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --parallel 2 --target flang_prefix)
set_tests_properties(fortran.flang.build PROPERTIES LABELS slow FIXTURES_SETUP flang RUN_SERIAL ON)
