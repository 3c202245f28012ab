# Tests of MPI's behaviour. They use nothing of Starling's but mpi.h, so they also compile against other implementations.

add_library(mpi_checks STATIC support/await.cpp support/checks.cpp)
target_include_directories(mpi_checks PUBLIC .)
target_link_libraries(mpi_checks PUBLIC recorded_mpi GTest::gtest)
# Optimising the tests any further takes longer than it saves.
target_compile_options(mpi_checks PUBLIC -O1)

add_library(mpi_harness STATIC datatype/random_type.cpp support/gpu_memory.cpp support/main.cpp support/memory.cpp
            support/storage.cpp support/world.cpp)
target_link_libraries(mpi_harness PUBLIC mpi_checks cuda_driver)

# Random calls with models of their results, which the MPI tests and the soak share.
add_library(mpi_models STATIC collective/call.cpp collective/movement.cpp collective/operation.cpp collective/reduction.cpp
            io/random_access.cpp io/scratch_file.cpp one_sided/element.cpp one_sided/patch.cpp
            one_sided/random_program.cpp one_sided/window.cpp point_to_point/transfer.cpp)
starling_unity_build(mpi_models)
target_link_libraries(mpi_models PUBLIC mpi_harness)

add_executable(
  test_mpi
  collective/operation_test.cpp
  collective/random_call_test.cpp
  collective/repeated_test.cpp
  datatype/corner_test.cpp
  datatype/predefined_test.cpp
  datatype/random_type_test.cpp
  datatype/short_float_test.cpp
  objects/attribute_test.cpp
  objects/communicator_test.cpp
  objects/deprecated_test.cpp
  objects/environment_test.cpp
  objects/error_test.cpp
  objects/group_test.cpp
  objects/growth_test.cpp
  objects/info_test.cpp
  point_to_point/buffered_test.cpp
  point_to_point/busy_sender_test.cpp
  point_to_point/cancel_test.cpp
  point_to_point/completion_test.cpp
  point_to_point/flood_test.cpp
  point_to_point/lifetime_test.cpp
  point_to_point/long_test.cpp
  point_to_point/many_peers_test.cpp
  point_to_point/matching_test.cpp
  point_to_point/probe_test.cpp
  point_to_point/send_test.cpp
  point_to_point/truncation_test.cpp
  scale_test.cpp)
starling_unity_build(test_mpi)
target_link_libraries(test_mpi PRIVATE mpi_models)

add_executable(test_lifecycle lifecycle_test.cpp)
target_link_libraries(test_lifecycle PRIVATE mpi_checks GTest::gtest_main)

# Builds only the programs of the THREADS tests.
add_custom_target(threaded_tests)

# mpi_test(NAME COMMAND WORDS... RANKS COUNTS... [ENVIRONMENT SETTINGS...] [SLOW] [THREADS]) adds mpi.NAME.COUNT for
# each count. THREADS ones get MPI_THREAD_MULTIPLE, and are what `./dev sanitize thread` runs.
# PREFIX WORD puts that in place of "mpi". A count of "alone" runs the command with no launcher.
# SLOW ones are left to `./dev test --full`.
function(mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "SLOW;THREADS" PREFIX "COMMAND;RANKS;ENVIRONMENT")
  if(NOT test_PREFIX)
    set(test_PREFIX mpi)
  endif()
  list(POP_FRONT test_COMMAND program)
  if(test_THREADS)
    add_dependencies(threaded_tests ${program})
  endif()
  foreach(count IN LISTS test_RANKS)
    set(launcher mpiexec -n ${count})
    set(ranks ${count})
    if(count STREQUAL alone)
      set(launcher "")
      set(ranks 1)
    endif()
    add_test(NAME ${test_PREFIX}.${name}.${count} COMMAND ${launcher} $<TARGET_FILE:${program}> ${test_COMMAND})
    set_tests_properties(${test_PREFIX}.${name}.${count} PROPERTIES TIMEOUT 1500 ENVIRONMENT
                                                         "MPI_TEST_RANKS=${ranks};${test_ENVIRONMENT}")
    if(test_SLOW)
      set_property(TEST ${test_PREFIX}.${name}.${count} APPEND PROPERTY LABELS slow)
    endif()
    # Each of these tests takes several GiB of memory, so they run one at a time.
    if(test_COMMAND MATCHES "filter=Scale")
      set_property(TEST ${test_PREFIX}.${name}.${count} PROPERTY RESOURCE_LOCK memory)
    endif()
    if(test_THREADS)
      set_property(TEST ${test_PREFIX}.${name}.${count} APPEND PROPERTY LABELS threads)
      set_property(TEST ${test_PREFIX}.${name}.${count} APPEND PROPERTY ENVIRONMENT MPI_TEST_THREADS=1)
    endif()
  endforeach()
endfunction()

# A suite's name begins with its area. `objects` is all the others, so no suite can be left out.
set(point_to_point test_mpi --gtest_filter=PointToPoint*:Traffic*)
set(traffic test_mpi --gtest_filter=Traffic*)
set(datatype test_mpi --gtest_filter=Datatype*)
set(collective test_mpi --gtest_filter=Collective*)
set(scale test_mpi --gtest_filter=Scale*)
set(objects test_mpi --gtest_filter=-PointToPoint*:Traffic*:Datatype*:Collective*:Scale*:SharedMemoryFootprint*)

mpi_test(point_to_point COMMAND ${point_to_point} RANKS alone 2 3)
mpi_test(traffic COMMAND ${traffic} RANKS 5 24)
mpi_test(datatype COMMAND ${datatype} RANKS alone 2)
mpi_test(collective COMMAND ${collective} RANKS 1 2 3 4 5 6 7 8 9)
mpi_test(objects COMMAND ${objects} RANKS alone 2 7)
mpi_test(heat COMMAND heat RANKS alone 4 7)
mpi_test(resilient_heat COMMAND resilient_heat RANKS alone 4)
mpi_test(scale COMMAND ${scale} RANKS 2 SLOW)

foreach(load yes no)
  mpi_test(footprint.oversubscribed_${load} COMMAND test_mpi --gtest_filter=SharedMemoryFootprint* RANKS 2 64
           ENVIRONMENT STARLING_OVERSUBSCRIBED=${load})
endforeach()

# Checking must change no result. These tests make some mistakes on purpose, so what it finds is not examined.
mpi_test(collective.checked COMMAND ${collective} RANKS 3 ENVIRONMENT STARLING_CHECK=1)
mpi_test(point_to_point.checked COMMAND ${point_to_point} RANKS 2 ENVIRONMENT STARLING_CHECK=1 SLOW)
mpi_test(objects.checked COMMAND ${objects} RANKS 3 ENVIRONMENT STARLING_CHECK=1 SLOW)

# Ranks that believe they have a core each, on a machine with several packages, NUMA nodes and L3 caches. They spin while
# others need the CPU, so the largest job runs only the tests that are about the shared-memory collective segment.
mpi_test(collective.many_cores COMMAND test_mpi --gtest_filter=CollectiveRepeated* RANKS 2 ENVIRONMENT ${many_cores} THREADS)
mpi_test(collective.many_cores COMMAND ${collective} RANKS 3 ENVIRONMENT ${many_cores} THREADS)
mpi_test(collective.many_cores COMMAND ${collective} RANKS 7 ENVIRONMENT ${many_cores})
mpi_test(collective.many_cores COMMAND test_mpi --gtest_filter=${segment_tests} RANKS 20 ENVIRONMENT ${many_cores})
mpi_test(point_to_point.many_cores COMMAND ${point_to_point} RANKS 3 ENVIRONMENT ${many_cores})
mpi_test(traffic.many_cores COMMAND ${traffic} RANKS 7 20 ENVIRONMENT ${many_cores})

foreach(path ring direct)
  set(forced ENVIRONMENT STARLING_LONG_MESSAGES=${path})
  mpi_test(point_to_point.${path} COMMAND ${point_to_point} RANKS 2 ${forced})
  mpi_test(datatype.${path} COMMAND ${datatype} RANKS 2 ${forced})
  mpi_test(collective.${path} COMMAND ${collective} RANKS 2 5 ${forced} SLOW)
  mpi_test(scale.${path} COMMAND ${scale}-*Million* RANKS 2 ${forced} SLOW)
endforeach()

set(transports tcp)
if(LIBFABRIC_INCLUDE_DIR)
  list(APPEND transports fabric)
endif()
# The semicolon is escaped so that it survives each expansion of the list, and then CTest's own.
set(provider "FI_PROVIDER=tcp\\$<SEMICOLON>ofi_rxm")
foreach(transport IN LISTS transports)
  set(forced ENVIRONMENT STARLING_TRANSPORT=${transport} ${provider})
  mpi_test(point_to_point.${transport} COMMAND ${point_to_point} RANKS 2 ${forced})
  mpi_test(collective.${transport} COMMAND ${collective} RANKS 5 ${forced})
  mpi_test(objects.${transport} COMMAND ${objects} RANKS 3 ${forced})
  mpi_test(point_to_point.${transport} COMMAND ${point_to_point} RANKS 3 ${forced} SLOW)
  mpi_test(traffic.${transport} COMMAND ${traffic} RANKS 5 24 ${forced} SLOW)
  mpi_test(datatype.${transport} COMMAND ${datatype} RANKS 2 ${forced} SLOW)
  mpi_test(collective.${transport} COMMAND ${collective} RANKS 2 3 4 6 7 8 9 ${forced} SLOW)
  mpi_test(scale.${transport} COMMAND ${scale} RANKS 2 ${forced} SLOW)
endforeach()

foreach(seed 2 3 4)
  math(EXPR many "4 * ${seed}")
  foreach(area point_to_point datatype collective objects)
    mpi_test(${area}.seed${seed} COMMAND ${${area}} RANKS ${seed} ${many} ENVIRONMENT MPI_TEST_SEED=${seed} SLOW)
  endforeach()
endforeach()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lifecycle_test.cpp)
file(STRINGS lifecycle_test.cpp cases REGEX "^TEST\\(")
list(TRANSFORM cases REPLACE "TEST\\(Lifecycle, ([A-Za-z]+).*" "\\1")
foreach(case IN LISTS cases)
  mpi_test(lifecycle.${case} COMMAND test_lifecycle --gtest_filter=Lifecycle.${case} RANKS alone 3)
endforeach()

foreach(transport IN LISTS transports)
  mpi_test(lifecycle.freed.${transport} COMMAND test_lifecycle --gtest_filter=Lifecycle.FinalizingCompletesFreedReceives
           RANKS 5 ENVIRONMENT STARLING_TRANSPORT=${transport} ${provider})
endforeach()

# The standard's other chapters each have a folder with a program of their own.
file(GLOB chapters CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(chapter IN LISTS chapters)
  cmake_path(GET chapter PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
