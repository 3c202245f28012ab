add_library(gpu_test_support STATIC support.cpp)
target_link_libraries(gpu_test_support PUBLIC cuda_driver GTest::gtest)

add_executable(test_stand_in stand_in_kernel_test.cpp stand_in_test.cpp)
starling_unity_build(test_stand_in)
target_link_libraries(test_stand_in PRIVATE gpu_test_support)
add_test(NAME gpu.stand_in COMMAND test_stand_in)

# This program also runs on a real GPU.
add_executable(
  test_gpu_units
  device_copy_test.cpp
  device_reduction_test.cpp
  drivers_test.cpp
  ipc_cache_test.cpp
  pools_test.cpp
  ../../datatype/model.cpp)
starling_unity_build(test_gpu_units)
target_include_directories(test_gpu_units PRIVATE ../../datatype)
target_link_libraries(test_gpu_units PRIVATE starling_datatype gpu_test_support)
add_test(NAME unit.gpu COMMAND test_gpu_units)
add_test(NAME unit.gpu.threads COMMAND test_gpu_units --gtest_filter=*Threads*)
set_tests_properties(unit.gpu.threads PROPERTIES LABELS threads)
add_dependencies(threaded_tests test_gpu_units)

set_tests_properties(gpu.stand_in unit.gpu unit.gpu.threads PROPERTIES ENVIRONMENT "${stand_in_driver};STAND_IN_GPUS=2")

add_executable(print_kernels print_kernels.cpp)
target_link_libraries(print_kernels PRIVATE starling_gpu)
add_test(NAME gpu.toolkit COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/toolkit_test.py)
set_tests_properties(gpu.toolkit PROPERTIES ENVIRONMENT
                                            "CXX=${CMAKE_CXX_COMPILER};PRINT_KERNELS=$<TARGET_FILE:print_kernels>")
