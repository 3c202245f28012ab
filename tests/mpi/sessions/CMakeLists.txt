# These start and end MPI themselves, so they have no harness.
add_executable(test_sessions session_test.cpp)
target_link_libraries(test_sessions PRIVATE mpi_checks GTest::gtest_main)

set(sessions test_sessions --gtest_filter=Session.*)
set(lone test_sessions --gtest_filter=SessionJob.OnlySomeRanksStartOne)
mpi_test(sessions COMMAND ${sessions} RANKS alone 2 5)
mpi_test(sessions.progress_thread COMMAND ${sessions} RANKS 3 ENVIRONMENT STARLING_PROGRESS_THREAD=1)
mpi_test(sessions.lone COMMAND ${lone} RANKS 4)
foreach(transport IN LISTS transports)
  set(forced ENVIRONMENT STARLING_TRANSPORT=${transport} ${provider})
  mpi_test(sessions.${transport} COMMAND ${sessions} RANKS 3 ${forced})
  mpi_test(sessions.lone.${transport} COMMAND ${lone} RANKS 4 ${forced})
endforeach()
across_hosts(sessions test_sessions Session.* SLOW)

mpi_test(sessions.unfinished COMMAND test_sessions --gtest_filter=SessionJob.IsLeftOpen RANKS 2)
set_tests_properties(mpi.sessions.unfinished.2 PROPERTIES PASS_REGULAR_EXPRESSION "exited without calling MPI_Finalize")

add_test(NAME mpi.sessions.options
         COMMAND mpiexec -usize 9 -appnum 4 -initial-errhandler MPI_ERRORS_RETURN -memory-alloc-kinds rocm,mpi:alloc_mem
                 $<TARGET_FILE:test_sessions> --gtest_filter=SessionJob.TakesMpiexecsOptions)
