# Messages, datatypes and collectives with buffers on a GPU: the programs of tests/mpi with MPI_TEST_MEMORY, and
# test_gpu. Both also run on a real GPU, where the suites whose names start with GpuStandIn must be filtered out.

# The tests that count calls come first, since some of the others leave a peer on a slower path for good.
add_executable(test_gpu cost_test.cpp context_test.cpp failure_test.cpp)
starling_unity_build(test_gpu)
target_link_libraries(test_gpu PRIVATE mpi_models)

# The stand-in interprets kernels, so most set-ups stop a little beyond the size of a staging buffer.
set(shorter MPI_TEST_LONGEST=270000)

# gpu_mpi_test(NAME MEMORY PROGRAM FILTER ...) is mpi_test for gpu.NAME.MEMORY.COUNT, on a stand-in with two GPUs.
function(gpu_mpi_test name memory program filter)
  cmake_parse_arguments(PARSE_ARGV 4 given "" "" "ENVIRONMENT;RANKS")
  mpi_test(${name}.${memory} PREFIX gpu ${given_UNPARSED_ARGUMENTS} COMMAND ${program} --gtest_filter=${filter}
           RANKS ${given_RANKS}
           ENVIRONMENT ${stand_in_driver} STAND_IN_GPUS=2 MPI_TEST_MEMORY=${memory} ${given_ENVIRONMENT})
endfunction()

# Data on a GPU may need its sender's progress, so the tests of busy senders are left out. So are those that have only
# buffers of their own on the host.
set(no_gpu_buffers PointToPointBusySender*:*Flood*:PointToPointLong*:TrafficPhases*)
set(all_messages PointToPoint*:Traffic*-${no_gpu_buffers})
set(messages ${all_messages}:*AutomaticBuffers*)
set(protocols *EverySize*:*BlockingSendsMeet*:*PersistentRequests*:*SendReceive*:*Truncation*:*AnyUnmatched*)
set(collectives Collective*-*ComeAndGo:*Wakes*:*Barrier*)
set(random_collectives CollectiveRandom.*:*SameBits*:*PendingCallsKeep*)
set(threads ThreadsTraffic*:ThreadsPartitioned*:Partitioned*)

gpu_mpi_test(point_to_point device test_mpi ${messages} RANKS 2 ENVIRONMENT ${shorter})
gpu_mpi_test(point_to_point mixed test_mpi ${protocols} RANKS alone 3 ENVIRONMENT ${shorter})
gpu_mpi_test(datatype device test_mpi Datatype* RANKS 2 ENVIRONMENT ${shorter})
gpu_mpi_test(datatype mixed test_mpi Datatype* RANKS 2 ENVIRONMENT ${shorter})
gpu_mpi_test(collective device test_mpi ${collectives} RANKS 1 2 3)
gpu_mpi_test(collective mixed test_mpi ${random_collectives} RANKS 5)
gpu_mpi_test(collective.many_cores device test_mpi ${random_collectives} RANKS 2 ENVIRONMENT ${many_cores})
gpu_mpi_test(collective.many_cores mixed test_mpi ${random_collectives} RANKS 3 ENVIRONMENT ${many_cores})
gpu_mpi_test(neighbors mixed test_topology Neighbors* RANKS 3)
gpu_mpi_test(threads mixed test_threads ${threads} THREADS RANKS 2)
gpu_mpi_test(background device test_threads Background* THREADS RANKS 2 ENVIRONMENT STARLING_PROGRESS_THREAD=1)
gpu_mpi_test(own mixed test_gpu * THREADS RANKS 2)
gpu_mpi_test(own device test_gpu GpuStandIn*-*Failure.InAS*:*Failure.InAP*:*InPacking RANKS 3)
gpu_mpi_test(many_peers device test_gpu GpuStandInStaging* RANKS 70 ENVIRONMENT STARLING_LONG_MESSAGES=ring)
gpu_mpi_test(no_ipc device test_mpi *BlockingSendsMeet*:*SendReceive*:*LongData RANKS 2
             ENVIRONMENT ${shorter} MPI_TEST_DENIED=cuIpcOpenMemHandle)

foreach(memory device mixed)
  gpu_mpi_test(point_to_point.all ${memory} test_mpi ${all_messages} SLOW RANKS 2 5)
  gpu_mpi_test(point_to_point.many_cores ${memory} test_mpi ${messages} SLOW RANKS 3
               ENVIRONMENT ${shorter} ${many_cores})
  gpu_mpi_test(datatype.all ${memory} test_mpi Datatype* SLOW RANKS 3 ENVIRONMENT MPI_TEST_SEED=2)
  gpu_mpi_test(collective.all ${memory} test_mpi Collective* SLOW RANKS 2 4 5 ENVIRONMENT MPI_TEST_SEED=2)
  gpu_mpi_test(collective.many_cores ${memory} test_mpi ${random_collectives} SLOW RANKS 7 ENVIRONMENT ${many_cores})
  gpu_mpi_test(own.many_cores ${memory} test_gpu * SLOW THREADS RANKS 5 ENVIRONMENT ${many_cores} MPI_TEST_SEED=2)
endforeach()
gpu_mpi_test(no_handles device test_mpi ${protocols}:${random_collectives} SLOW RANKS 3
             ENVIRONMENT ${shorter} MPI_TEST_DENIED=cuIpcGetMemHandle)
gpu_mpi_test(no_peer_access mixed test_mpi ${protocols}:${random_collectives} SLOW RANKS 3
             ENVIRONMENT ${shorter} STAND_IN_PEER_ACCESS=no)
gpu_mpi_test(no_ipc_cache device test_mpi ${protocols}:${random_collectives} SLOW RANKS 3
             ENVIRONMENT ${shorter} STARLING_GPU_IPC_CACHE=0)

set(transports tcp)
if(LIBFABRIC_INCLUDE_DIR)
  list(APPEND transports fabric)
endif()
foreach(transport IN LISTS transports)
  # This provider has no FI_HMEM, so the data is staged. libfabric layers ofi_rxm over it by itself.
  set(forced ENVIRONMENT STARLING_TRANSPORT=${transport} FI_PROVIDER=tcp ${shorter})
  gpu_mpi_test(point_to_point.${transport} mixed test_mpi ${protocols} RANKS 2 ${forced})
  gpu_mpi_test(collective.${transport} mixed test_mpi ${random_collectives} RANKS 3 ${forced})
  gpu_mpi_test(failures.${transport} mixed test_gpu *Failure.InASendOr*:*Failure.InACollective RANKS 2 ${forced})
  gpu_mpi_test(all.${transport} device test_mpi Datatype*:Collective*:${messages} SLOW RANKS 3 ${forced})
  gpu_mpi_test(threads.${transport} mixed test_threads ${threads} SLOW THREADS RANKS 3 ${forced})
  gpu_mpi_test(own.${transport} device test_gpu * SLOW THREADS RANKS 3 ${forced})
endforeach()

# gpu_across_hosts(NAME PROGRAM FILTER HOSTS [SLOW] SETTINGS...) adds gpu.hosts.NAME, for the hierarchical algorithms.
function(gpu_across_hosts name program filter hosts)
  cmake_parse_arguments(PARSE_ARGV 4 test SLOW "" "")
  set(settings ${stand_in_driver} STAND_IN_GPUS=2 ${test_UNPARSED_ARGUMENTS})
  list(TRANSFORM settings REPLACE "^([A-Z_]+)=" "-genv;\\1;")
  add_test(NAME gpu.hosts.${name}
           COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/cluster/hosts.py -- $<TARGET_FILE:mpiexec> -host
                   ${hosts} ${settings} $<TARGET_FILE:${program}> --gtest_filter=${filter})
  set_tests_properties(gpu.hosts.${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
  if(test_SLOW)
    set_tests_properties(gpu.hosts.${name} PROPERTIES LABELS slow)
  endif()
endfunction()

gpu_across_hosts(collective test_mpi ${random_collectives} n1:2,n2:2 MPI_TEST_MEMORY=mixed ${many_cores})
gpu_across_hosts(failures test_gpu *Failure.InACollective n1:2,n2:2 MPI_TEST_MEMORY=mixed)
gpu_across_hosts(collective.all test_mpi Collective* n1:2,n2,n3:3 SLOW MPI_TEST_MEMORY=device)
gpu_across_hosts(point_to_point test_mpi ${messages} n1:2,n2 SLOW MPI_TEST_MEMORY=mixed ${shorter})
