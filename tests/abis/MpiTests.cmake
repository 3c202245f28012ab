# The programs of tests/mpi, compiled for each peer. That takes minutes, so a slow test does it, and not the build.

set(exclusion EXCLUDE_FROM_ALL)

# Compiles the sources of these targets of tests/mpi as the objects NAME.
function(compile_for abi name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL)
  foreach(original IN LISTS ARGN)
    get_target_property(folder ${original} SOURCE_DIR)
    get_target_property(sources ${original} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    target_sources(${name} PRIVATE ${sources})
    get_property(definitions DIRECTORY ${folder} PROPERTY COMPILE_DEFINITIONS)
    set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_DEFINITIONS ${definitions})
  endforeach()
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${name} PRIVATE ../mpi)
  target_link_libraries(${name} PUBLIC peer_${abi} GTest::gtest cuda_driver)
  target_compile_definitions(${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  # Warnings are off, since the guards for older headers may leave a function unused.
  target_compile_options(${name} PRIVATE -O0 -fPIE -w)
  if(name STREQUAL checks_${abi})
    target_precompile_headers(${name} PRIVATE <gtest/gtest.h> <mpi.h>)
  else()
    target_precompile_headers(${name} REUSE_FROM checks_${abi})
  endif()
endfunction()

# on_foreign_abi(ABI PROGRAM FILTER [ALONE] [THREADS]). An ALONE program starts MPI itself.
function(on_foreign_abi abi program filter)
  cmake_parse_arguments(PARSE_ARGV 3 test "ALONE;THREADS" "" "")
  set(name ${program}_${abi})
  if(NOT TARGET ${name})
    compile_for(${abi} ${name} test_${program})
    link_twice(${name} ${name} checks_${abi} $<IF:$<BOOL:${test_ALONE}>,GTest::gtest_main,harness_${abi}>)
    add_dependencies(mpi_tests_${abi} ${name}.pie ${name}.fixed)
  endif()
  string(REGEX MATCH "^[A-Za-z.]*[A-Za-z]" case ${filter})
  foreach(linkage pie fixed)
    string(JOIN . test abis.mpi ${abi} ${program} ${case} ${linkage})
    add_test(NAME ${test} COMMAND mpiexec -n 3 $<TARGET_FILE:${name}.${linkage}> --gtest_filter=${filter})
    set_tests_properties(${test} PROPERTIES LABELS slow TIMEOUT 600 FIXTURES_REQUIRED ${abi}
                                            ENVIRONMENT MPI_TEST_RANKS=3)
    if(test_THREADS)
      set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT MPI_TEST_THREADS=1)
    endif()
  endforeach()
endfunction()

# with_gpu_buffers(ABI PROGRAM FILTER) runs a program that on_foreign_abi has made, on the stand-in for the CUDA driver.
function(with_gpu_buffers abi program filter)
  set(test gpu.abis.${abi}.${program})
  set(environment LD_LIBRARY_PATH=$<TARGET_FILE_DIR:cuda_stand_in> MPI_TEST_MEMORY=mixed MPI_TEST_LONGEST=300000)
  add_test(NAME ${test} COMMAND mpiexec -n 3 $<TARGET_FILE:${program}_${abi}.pie> --gtest_filter=${filter})
  set_tests_properties(${test} PROPERTIES LABELS slow TIMEOUT 600 FIXTURES_REQUIRED ${abi}
                                          ENVIRONMENT "MPI_TEST_RANKS=3;${environment}")
endfunction()

file(STRINGS ../mpi/lifecycle_test.cpp lifecycle_cases REGEX "^TEST\\(")
list(TRANSFORM lifecycle_cases REPLACE "TEST\\(Lifecycle, ([A-Za-z]+).*" "Lifecycle.\\1")

foreach(abi IN LISTS peers)
  add_custom_target(mpi_tests_${abi})
  add_dependencies(mpi_tests_${abi} dynamic_child)  # The child has the standard ABI, unlike its parents.
  add_test(NAME abis.mpi.${abi}.build
           COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --parallel 2 --target mpi_tests_${abi})
  set_tests_properties(abis.mpi.${abi}.build PROPERTIES LABELS slow FIXTURES_SETUP ${abi} RUN_SERIAL ON)

  compile_for(${abi} checks_${abi} mpi_checks)
  compile_for(${abi} harness_objects_${abi} mpi_harness mpi_models)
  add_library(harness_${abi} STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:harness_objects_${abi}>)
  target_link_libraries(harness_${abi} PUBLIC peer_${abi} GTest::gtest)

  on_foreign_abi(${abi} mpi -Scale*)
  on_foreign_abi(${abi} dynamic Dynamic.*)
  on_foreign_abi(${abi} io -Scale*)
  on_foreign_abi(${abi} one_sided OneSided*-OneSidedLong*:OneSidedScale*:OneSidedThreads*)
  on_foreign_abi(${abi} threads -Background* THREADS)
  on_foreign_abi(${abi} tool_interface *)
  on_foreign_abi(${abi} tool_lifetime * ALONE)
  on_foreign_abi(${abi} topology *)
  with_gpu_buffers(${abi} mpi PointToPointSend*:PointToPointProbe*:PointToPointBuffered*:Datatype*:Collective*)
  with_gpu_buffers(${abi} topology Neighbors*)
  foreach(case IN LISTS lifecycle_cases)
    on_foreign_abi(${abi} lifecycle ${case} ALONE)
  endforeach()
endforeach()
on_foreign_abi(mpich sessions Session.* ALONE)
