# What --check and --profile say of GPU buffers.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(gpu_scenarios gpu_scenarios.cpp)
target_compile_options(gpu_scenarios PRIVATE -g -O0)
target_link_libraries(gpu_scenarios PRIVATE mpi_abi cuda_driver)

add_test(NAME gpu.debugging COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/debugging_test.py
                                    ${PROJECT_BINARY_DIR})
set_tests_properties(gpu.debugging PROPERTIES TIMEOUT 900 ENVIRONMENT
                                              "${stand_in_driver};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/debugging")
