# Tests of an installed Starling with its users' tools: build systems, debuggers, packages and shells.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

if(STARLING_SANITIZER)
  skipped_test(packaging.c_library "a sanitizer's run time has needs of its own")
else()
  add_test(NAME packaging.c_library COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/c_library_test.py
                                            ${PROJECT_BINARY_DIR} ${CMAKE_C_COMPILER} ${CMAKE_READELF})
endif()

# The programs that these compile would lack a sanitizer's run time, and one is in Fortran.
if(NOT TARGET mpifort)
  skipped_without(packaging mpifort)
  return()
endif()

foreach(name build_systems debuggers logs packages shell)
  add_test(NAME packaging.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(packaging.${name} PROPERTIES ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};CMAKE=${CMAKE_COMMAND}"
                                                    TIMEOUT 600)
endforeach()
set_tests_properties(packaging.packages PROPERTIES LABELS slow)
