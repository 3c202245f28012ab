add_executable(test_gpu context_test.cpp cost_test.cpp failure_test.cpp)
starling_unity_build(test_gpu)
target_link_libraries(test_gpu PRIVATE mpi_models)
