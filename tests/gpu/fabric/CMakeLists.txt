# GPU buffers over the stand-in for libfabric, whose adapters reach the stand-in driver's device memory.
if(NOT LIBFABRIC_INCLUDE_DIR)
  return()
endif()

add_executable(test_gpu_fabric direct_test.cpp)
target_include_directories(test_gpu_fabric PRIVATE ${PROJECT_SOURCE_DIR}/tests/fabric/stand_in)
target_link_libraries(test_gpu_fabric PRIVATE mpi_harness cuda_driver)

set(both_stand_ins LD_LIBRARY_PATH=${stand_in_folder}:${fabric_stand_in_folder} STARLING_TRANSPORT=fabric)
set(direct test_gpu_fabric --gtest_filter=FabricContext*:DirectToDevice*)
set(staged test_gpu_fabric --gtest_filter=StagedToDevice*)
set(long_messages PointToPointSend.EveryMode*:PointToPointTruncation*)

foreach(provider IN LISTS imitated_providers)
  set(imitated ENVIRONMENT ${both_stand_ins} STAND_IN_FABRIC=${provider} FI_PROVIDER=${provider}
               STAND_IN_FABRIC_CUDA=yes PSM3_CUDA=1 STAND_IN_GPUS=2)
  set(name gpu.${provider})
  set(speed SLOW)
  if(provider STREQUAL verbs)
    set(speed "")
    # With FI_HMEM this provider makes a context for a rank that has none.
    mpi_test(${name}.no_context COMMAND test_gpu_fabric --gtest_filter=FabricContext*:StagedToDevice* RANKS 2
             ${imitated})
    mpi_test(${name}.direct COMMAND ${direct} RANKS 2 ${imitated} MPI_TEST_CONTEXT_FIRST=yes)
    list(APPEND imitated STARLING_FABRIC_HMEM=on)
    mpi_test(${name}.bounded COMMAND test_gpu_fabric --gtest_filter=BoundedOnDevice* RANKS 2 ${imitated}
             STARLING_FABRIC_GPU_CACHE_MIB=1)
  else()
    mpi_test(${name}.direct COMMAND ${direct} RANKS 2 ${imitated})
  endif()
  if(provider STREQUAL cxi)
    mpi_test(${name}.no_context COMMAND test_gpu_fabric --gtest_filter=FabricContext*:StagedToDevice* RANKS 2
             ${imitated} FI_CXI_DISABLE_HOST_REGISTER=0)
    mpi_test(${name}.one_sided COMMAND test_one_sided --gtest_filter=OneSidedRandom.EachGranularity* RANKS 2 ${imitated}
             MPI_TEST_MEMORY=mixed)
  endif()
  mpi_test(${name}.long COMMAND test_mpi --gtest_filter=${long_messages} RANKS 2 ${imitated} MPI_TEST_MEMORY=mixed
           ${speed})
  foreach(memory device mixed)
    set(forced ${imitated} MPI_TEST_MEMORY=${memory})
    mpi_test(${name}.point_to_point.${memory} COMMAND test_mpi --gtest_filter=PointToPoint* RANKS 2 ${forced} SLOW)
    mpi_test(${name}.collective.${memory} COMMAND test_mpi --gtest_filter=CollectiveRandom* RANKS 3 ${forced} SLOW)
  endforeach()
endforeach()

# Each of these lacks FI_HMEM in another way. verbs offers it even if libfabric was built without CUDA.
set(verbs ${both_stand_ins} STAND_IN_FABRIC=verbs FI_PROVIDER=verbs STARLING_FABRIC_HMEM=on)
mpi_test(gpu.fabric_without_cuda COMMAND ${staged} RANKS 2 ENVIRONMENT ${verbs})
if(STARLING_SANITIZER)
  skipped_test(mpi.gpu.fabric_that_refuses "a sanitizer's library must be the first to be loaded")
else()
  mpi_test(gpu.fabric_that_refuses COMMAND ${staged} RANKS 2 ENVIRONMENT ${verbs}
           LD_PRELOAD=$<TARGET_FILE:cuda_stand_in>)
endif()
mpi_test(gpu.provider_without_hmem COMMAND ${staged} RANKS 2
         ENVIRONMENT ${both_stand_ins} STAND_IN_FABRIC=psm3 FI_PROVIDER=psm3 STAND_IN_FABRIC_CUDA=yes)
set(program $<TARGET_FILE:test_gpu_fabric> --gtest_filter=StagedToDevice*)
add_test(NAME mpi.gpu.one_side_without_hmem COMMAND mpiexec -n 1 env STAND_IN_FABRIC_CUDA=yes ${program} : -n 1
         ${program})
set_tests_properties(mpi.gpu.one_side_without_hmem PROPERTIES TIMEOUT 300 ENVIRONMENT "${verbs}")
