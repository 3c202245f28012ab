# Tests of the fabric transport on a stand-in for libfabric, which imitates the providers that need hardware.
add_subdirectory(stand_in)

# These send on both sides of each limit on size, and write to parts of buffers.
set(short_subset PointToPointSend.EverySize*:PointToPointTruncation*)

# Sets `imitated` to the arguments of mpi_test that have the ranks of one host talk over this provider.
macro(imitate provider)
  set(imitated ENVIRONMENT LD_LIBRARY_PATH=${fabric_stand_in_folder} STAND_IN_FABRIC=${provider} FI_PROVIDER=${provider}
               STARLING_TRANSPORT=fabric)
endmacro()

foreach(provider IN LISTS imitated_providers)
  imitate(${provider})
  mpi_test(${provider}.short COMMAND test_mpi --gtest_filter=${short_subset} RANKS 2 ${imitated})
  mpi_test(${provider}.point_to_point COMMAND test_mpi --gtest_filter=PointToPoint*:Traffic* RANKS 2 3 ${imitated} SLOW)
  mpi_test(${provider}.datatype COMMAND test_mpi --gtest_filter=Datatype* RANKS 2 ${imitated} SLOW)
  mpi_test(${provider}.collective COMMAND test_mpi --gtest_filter=Collective* RANKS 5 ${imitated} SLOW)
  if(provider STREQUAL cxi)
    list(APPEND imitated MPI_TEST_LONGEST=8000) # Each element of a long accumulate may be an atomic of its own.
  endif()
  mpi_test(${provider}.one_sided COMMAND test_one_sided --gtest_filter=OneSided*-OneSidedScale*:OneSidedThreads* RANKS 3
           ${imitated} SLOW)
  mpi_test(${provider}.message_threads COMMAND test_threads --gtest_filter=Threads*-ThreadsWaiting* RANKS 3 ${imitated} THREADS SLOW)
  mpi_test(${provider}.threads COMMAND test_one_sided --gtest_filter=OneSidedThreads* RANKS 2 ${imitated} THREADS SLOW)
endforeach()
add_dependencies(threaded_tests fabric_stand_in)

add_executable(fabric_rank fabric_rank.cpp)
target_include_directories(fabric_rank PRIVATE stand_in)
target_link_libraries(fabric_rank PRIVATE mpi_abi ${CMAKE_DL_LIBS})

add_executable(fabric_deadlocked_rank deadlocked_rank.cpp)
target_link_libraries(fabric_deadlocked_rank PRIVATE mpi_abi pthread)

add_executable(fabric_silent_rank silent_rank.cpp)
target_link_libraries(fabric_silent_rank PRIVATE mpi_abi)

add_executable(fabric_lifetime_rank lifetime_rank.cpp)
target_include_directories(fabric_lifetime_rank PRIVATE stand_in)
target_link_libraries(fabric_lifetime_rank PRIVATE mpi_abi pthread ${CMAKE_DL_LIBS})

set(programs MPIEXEC=$<TARGET_FILE:mpiexec> FABRIC_RANK=$<TARGET_FILE:fabric_rank>
             SILENT_RANK=$<TARGET_FILE:fabric_silent_rank>
             DEADLOCKED_RANK=$<TARGET_FILE:fabric_deadlocked_rank> LIFETIME_RANK=$<TARGET_FILE:fabric_lifetime_rank>)
foreach(name choice deadlock lifetime unreachable)
  add_test(NAME fabric.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py -v)
  set_tests_properties(fabric.${name} PROPERTIES ENVIRONMENT "${programs};LD_LIBRARY_PATH=${fabric_stand_in_folder}")
endforeach()

add_executable(test_fabric_costs registration_test.cpp remapped_test.cpp remote_read_test.cpp short_send_test.cpp)
starling_unity_build(test_fabric_costs)
target_include_directories(test_fabric_costs PRIVATE stand_in)
target_link_libraries(test_fabric_costs PRIVATE mpi_harness ${CMAKE_DL_LIBS})

foreach(provider verbs efa cxi)
  imitate(${provider})
  mpi_test(${provider}.registration COMMAND test_fabric_costs --gtest_filter=Registration.*:Remapped.*:Overlap.*:RemoteRead.* RANKS 2
           ${imitated})
endforeach()
imitate(verbs)
mpi_test(registration_under_a_limit COMMAND test_fabric_costs --gtest_filter=*UnderALimit.* RANKS 2
         ${imitated} STAND_IN_LOCKED_KIB=4400)

imitate(psm3)
mpi_test(psm3.short_sends COMMAND test_fabric_costs --gtest_filter=ShortSends.* RANKS 2 ${imitated})

add_executable(test_fabric_windows adapter_access_test.cpp adapter_atomics_test.cpp)
starling_unity_build(test_fabric_windows)
target_include_directories(test_fabric_windows PRIVATE stand_in)
target_link_libraries(test_fabric_windows PRIVATE mpi_models ${CMAKE_DL_LIBS})

set(accesses test_fabric_windows --gtest_filter=AdapterAccess.*:AdapterCosts.*:AdapterFaults.*)
set(atomics test_fabric_windows --gtest_filter=AdapterAtomics.*)
set(frames test_fabric_windows --gtest_filter=WithoutAnAdapter.*)
foreach(provider verbs efa cxi)
  imitate(${provider})
  mpi_test(${provider}.adapter COMMAND ${accesses} RANKS 2 ${imitated})
endforeach()
mpi_test(cxi.atomics COMMAND ${atomics} RANKS 2 ${imitated})
# The number is that of FI_ATOMIC_READ.
mpi_test(cxi.fewer_atomics COMMAND ${atomics} RANKS 3 ${imitated} STAND_IN_REMAPPED_ATOMIC=10 SLOW)
across_hosts(cxi.adapter test_fabric_windows AdapterAtomics.Are*:AdapterAtomics.Leave*:AdapterAtomics.Follow* SLOW
             OPTIONS -genv LD_LIBRARY_PATH=${fabric_stand_in_folder} -genv STAND_IN_FABRIC=cxi -genv FI_PROVIDER=cxi)
imitate(verbs)
mpi_test(adapter.slow COMMAND test_fabric_windows --gtest_filter=SlowAdapter.* RANKS 2 ${imitated})
mpi_test(adapter.under_a_limit COMMAND test_fabric_windows --gtest_filter=AdapterUnderALimit.* RANKS 2
         ${imitated} STAND_IN_LOCKED_KIB=5008)
mpi_test(adapter.switched_off COMMAND ${frames} RANKS 2 ${imitated} STARLING_FABRIC_RMA=off)
mpi_test(adapter.fork_safe COMMAND ${frames} RANKS 2 ${imitated} RDMAV_FORK_SAFE=1)
add_test(NAME mpi.adapter.with_fault_tolerance COMMAND mpiexec --with-ft ulfm -n 2 $<TARGET_FILE:test_fabric_windows>
                                                       --gtest_filter=WithoutAnAdapter.*)
list(SUBLIST imitated 1 -1 variables)
set_tests_properties(mpi.adapter.with_fault_tolerance PROPERTIES ENVIRONMENT "${variables}")
imitate(efa)
mpi_test(adapter.emulated COMMAND ${frames} RANKS 2 ${imitated} STAND_IN_EMULATED=write)
imitate(psm3)
mpi_test(adapter.absent COMMAND ${frames} RANKS 2 ${imitated})

add_executable(test_many_peers many_peers_test.cpp)
target_include_directories(test_many_peers PRIVATE stand_in)
target_include_directories(test_many_peers SYSTEM PRIVATE ${LIBFABRIC_INCLUDE_DIR})
target_link_libraries(test_many_peers PRIVATE starling_transport GTest::gtest_main)
add_test(NAME fabric.many_peers COMMAND test_many_peers)
set_tests_properties(fabric.many_peers PROPERTIES ENVIRONMENT
                     "LD_LIBRARY_PATH=${fabric_stand_in_folder};STAND_IN_FABRIC=verbs;FI_PROVIDER=verbs")

if(STARLING_SANITIZER)
  skipped_test(mpi.fabric_waiting "a sanitizer defines the same functions as this test")
  skipped_test(mpi.fabric_allocations "a sanitizer defines the same functions as this test")
else()
  add_executable(test_fabric_allocations allocation_test.cpp)
  target_link_libraries(test_fabric_allocations PRIVATE mpi_harness)
  mpi_test(fabric_allocations COMMAND test_fabric_allocations RANKS 2
           ENVIRONMENT STARLING_TRANSPORT=fabric FI_PROVIDER=tcp MPI_TEST_THREADS=1)

  add_executable(test_fabric_waiting waiting_test.cpp)
  target_link_libraries(test_fabric_waiting PRIVATE mpi_harness ${CMAKE_DL_LIBS})
  target_compile_options(test_fabric_waiting PRIVATE -U_FORTIFY_SOURCE)
  foreach(provider efa cxi psm3 opx)
    imitate(${provider})
    mpi_test(${provider}.waiting COMMAND test_fabric_waiting RANKS 2 ${imitated} STARLING_OVERSUBSCRIBED=no)
  endforeach()
endif()
