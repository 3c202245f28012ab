# A program that links recorded_mpi in place of mpi_abi notes which procedures succeed, if MPI_TEST_RECORD names a file.
# After the tests, `./dev test` has procedures.py name those that never did.

set(header ${PROJECT_BINARY_DIR}/include/mpi.h)
add_custom_command(
  OUTPUT wrappers.c
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/procedures.py wrap ${header} wrappers.c
  DEPENDS procedures.py ${header} interface
  VERBATIM)
add_library(recorded_mpi STATIC record.c wrappers.c)
target_include_directories(recorded_mpi PRIVATE .)
target_compile_options(recorded_mpi PRIVATE -O0 -Wno-deprecated-declarations)
target_link_libraries(recorded_mpi PUBLIC mpi_abi)

add_executable(few_calls few_calls.c)
target_link_libraries(few_calls PRIVATE recorded_mpi)
add_test(NAME coverage.procedures COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/procedures_test.py)
set_tests_properties(coverage.procedures PROPERTIES ENVIRONMENT "HEADER=${header};FEW_CALLS=$<TARGET_FILE:few_calls>")
