fault_test(spawning FILTER Spawning.* RANKS 3)
fault_test(replacing FILTER Replacing.* RANKS 4 SEEDS 3)
fault_test(replacing.tcp FILTER Replacing.* RANKS 3 ENVIRONMENT ${over_tcp})
fault_test(replacing.long FILTER Replacing.* RANKS 3 7 SEEDS 50 SLOW)

add_executable(family_rank family_rank.cpp)
target_link_libraries(family_rank PRIVATE mpi_abi)
add_test(NAME faults.family COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/family_test.py
                                    $<TARGET_FILE:mpiexec> $<TARGET_FILE:family_rank> $<TARGET_FILE:resilient_heat>)
set_tests_properties(faults.family PROPERTIES TIMEOUT 900)
cluster_test(family family_test.py ${PROJECT_BINARY_DIR})
