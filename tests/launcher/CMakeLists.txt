add_library(test_shell STATIC shell.cpp)
target_include_directories(test_shell PUBLIC .)
target_link_libraries(test_shell PUBLIC starling_base)
target_compile_definitions(test_shell PRIVATE PREFIX="${PROJECT_BINARY_DIR}" HELPERS="${CMAKE_CURRENT_BINARY_DIR}")

starling_unit_test(launcher daemons/daemon_link_test.cpp daemons/secret_file_test.cpp
                   daemons/signal_ledger_test.cpp daemons/tree_node_test.cpp
                   diagnosis/failure_tracker_test.cpp
                   diagnosis/notice_publisher_test.cpp
                   diagnosis/reachability_test.cpp options/command_line_test.cpp options/config_file_test.cpp
                   options/foreign_options_test.cpp options/parsing.cpp placement/cpu_binding_test.cpp
                   placement/hosts_test.cpp placement/layout_test.cpp schedulers/allocation_test.cpp
                   stdio/line_merger_test.cpp)
target_compile_definitions(test_launcher PRIVATE
                           FOREIGN_OPTIONS="${CMAKE_CURRENT_SOURCE_DIR}/options/foreign_options.txt")

add_executable(fake_rank fake_rank.cpp)
target_link_libraries(fake_rank PRIVATE starling_job)

add_executable(test_mpiexec ending_test.cpp foreign_lines_test.cpp starting_test.cpp surviving_test.cpp
                            stdio/streams_test.cpp)
starling_unity_build(test_mpiexec)
target_link_libraries(test_mpiexec PRIVATE test_shell starling_job GTest::gtest_main)
add_dependencies(test_mpiexec mpiexec fake_rank)
add_test(NAME command.mpiexec COMMAND test_mpiexec)
