fault_test(recovery_calls FILTER RecoveryCalls.* RANKS 4)
fault_test(recovery FILTER Recovery.* RANKS 5 SEEDS 2)
fault_test(recovery.tcp FILTER Recovery.* RANKS 4 ENVIRONMENT ${over_tcp})
fault_test(recovery_random FILTER RecoveryRandom.* RANKS 6 SEEDS 3)
fault_test(recovery_random.threads FILTER RecoveryRandom.* RANKS 4 ENVIRONMENT MPI_TEST_THREADS=1
           STARLING_PROGRESS_THREAD=1)
fault_test(recovery_random.long FILTER Recovery*.* RANKS 4 9 SEEDS 50 SLOW)
fault_test(recovery_random.long.tcp FILTER Recovery*.* RANKS 6 SEEDS 30 SLOW ENVIRONMENT ${over_tcp})

# The calls also work in a job that tolerates no failure.
set(calls test_faults --gtest_filter=RecoveryCalls.*)
mpi_test(intolerant PREFIX faults COMMAND ${calls} RANKS alone 8 ENVIRONMENT MPI_TEST_INTOLERANT=1)
mpi_test(intolerant.tcp PREFIX faults COMMAND ${calls} RANKS 5 ENVIRONMENT MPI_TEST_INTOLERANT=1 ${over_tcp})

add_executable(sessions_only sessions_only.cpp)
target_link_libraries(sessions_only PRIVATE mpi_abi)
add_test(NAME faults.sessions_only COMMAND mpiexec --with-ft ulfm -n 5 $<TARGET_FILE:sessions_only>)
add_test(NAME faults.profile COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/profile_test.py
                                     $<TARGET_FILE:mpiexec> $<TARGET_FILE:starling> $<TARGET_FILE:test_faults>)
set_tests_properties(faults.sessions_only faults.profile PROPERTIES TIMEOUT 300)
