# One-sided calls with buffers and windows on a GPU: the program of tests/mpi/one_sided with MPI_TEST_MEMORY, and
# test_gpu_one_sided. gpu_mpi_test comes from ../mpi.
add_executable(test_gpu_one_sided failure_test.cpp mapping_test.cpp window_test.cpp)
starling_unity_build(test_gpu_one_sided)
target_include_directories(test_gpu_one_sided PRIVATE ..)
target_link_libraries(test_gpu_one_sided PRIVATE mpi_models)

set(random test_one_sided OneSidedRandom*)
set(others test_one_sided OneSidedContention*:OneSidedErrors*)
set(long test_one_sided OneSidedLong*)
set(own test_gpu_one_sided -GpuStandInMapping*)

gpu_mpi_test(one_sided device ${random} RANKS 1 2)
gpu_mpi_test(one_sided mixed ${random} RANKS 2 3)
gpu_mpi_test(one_sided.contention device ${others} RANKS 3)
gpu_mpi_test(one_sided.contention mixed ${others} RANKS 3)
gpu_mpi_test(one_sided.long mixed ${long} RANKS 2)
gpu_mpi_test(one_sided.busy mixed test_one_sided OneSidedBusyTarget.*NeedNothing* RANKS 2)
gpu_mpi_test(one_sided.threads device test_one_sided OneSidedThreads* THREADS RANKS 3)
gpu_mpi_test(one_sided.no_ipc device ${random} RANKS 2 ENVIRONMENT MPI_TEST_DENIED=cuIpcOpenMemHandle)
gpu_mpi_test(one_sided.own mixed ${own} RANKS 1 2 3)
gpu_mpi_test(one_sided.mapping device test_gpu_one_sided GpuStandInMapping* RANKS 3 ENVIRONMENT STARLING_GPU_IPC_CACHE=0)
gpu_mpi_test(one_sided.mapping.cached device test_gpu_one_sided GpuStandInMapping.Lasts* RANKS 2)

gpu_mpi_test(one_sided.long device ${long} SLOW RANKS 3)
gpu_mpi_test(one_sided.no_peer_access mixed ${random} SLOW RANKS 3 ENVIRONMENT STAND_IN_PEER_ACCESS=no)
gpu_mpi_test(one_sided.seed2 mixed ${random} SLOW RANKS 5 ENVIRONMENT MPI_TEST_SEED=2)
gpu_mpi_test(one_sided.own.background mixed ${own} SLOW THREADS RANKS 3
             ENVIRONMENT MPI_TEST_SEED=2 STARLING_PROGRESS_THREAD=1)

set(transports tcp)
if(LIBFABRIC_INCLUDE_DIR)
  list(APPEND transports fabric)
endif()
foreach(transport IN LISTS transports)
  set(forced ENVIRONMENT STARLING_TRANSPORT=${transport} FI_PROVIDER=tcp)
  gpu_mpi_test(one_sided.${transport} mixed ${random} RANKS 2 ${forced})
  gpu_mpi_test(one_sided.own.${transport} mixed ${own} RANKS 2 ${forced})
  gpu_mpi_test(one_sided.${transport} device ${random} SLOW RANKS 3 ${forced})
  gpu_mpi_test(one_sided.contention.${transport} device ${others} SLOW RANKS 3 ${forced})
  gpu_mpi_test(one_sided.long.${transport} mixed ${long} SLOW RANKS 2 ${forced})
endforeach()

gpu_across_hosts(one_sided test_one_sided OneSidedRandom.OneKind*:OneSidedContention.Sums* n1:2,n2 MPI_TEST_MEMORY=device)
