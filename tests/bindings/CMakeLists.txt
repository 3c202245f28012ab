find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_executable(test_bindings arguments_test.cpp callbacks_test.cpp error_codes_test.cpp handles_test.cpp main.cpp
                             queries_test.cpp)
starling_unity_build(test_bindings)
target_link_libraries(test_bindings PRIVATE recorded_mpi GTest::gtest)
add_test(NAME unit.bindings COMMAND test_bindings)

add_executable(removed removed.c)
target_link_libraries(removed PRIVATE recorded_mpi)
add_test(NAME bindings.removed COMMAND removed)

add_executable(misuse misuse.c)
target_link_libraries(misuse PRIVATE mpi_abi)

set(environment
    PYTHONPATH=${PROJECT_SOURCE_DIR}/src/bindings/generator PREFIX=${PROJECT_BINARY_DIR} MISUSE=$<TARGET_FILE:misuse>
    CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} READELF=${CMAKE_READELF})
foreach(name generator header interface fatal_errors)
  add_test(NAME bindings.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(bindings.${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
if(STARLING_SANITIZER)
  # This test checks the library as shipped, which needs only the C run time.
  set_tests_properties(bindings.interface PROPERTIES DISABLED ON)
endif()
