add_library(test_shell STATIC shell.cpp)
target_include_directories(test_shell PUBLIC .)
target_link_libraries(test_shell PUBLIC starling_base)
target_compile_definitions(test_shell PRIVATE PREFIX="${PROJECT_BINARY_DIR}" HELPERS="${CMAKE_CURRENT_BINARY_DIR}")

starling_unit_test(launcher command_line_test.cpp hosts_test.cpp inquest_test.cpp line_merger_test.cpp
                   message_test.cpp placement_test.cpp verdict_test.cpp)

add_executable(fake_rank fake_rank.cpp)
target_link_libraries(fake_rank PRIVATE starling_job)

add_executable(test_mpiexec ending_test.cpp starting_test.cpp streams_test.cpp)
starling_join_sources(test_mpiexec)
target_link_libraries(test_mpiexec PRIVATE test_shell starling_job GTest::gtest_main)
add_dependencies(test_mpiexec mpiexec fake_rank)
add_test(NAME command.mpiexec COMMAND test_mpiexec)
