find_package(GTest REQUIRED)

# Optimising the tests any further takes longer than it saves.
add_compile_options(-Og)
# Many tests pass the wrong type on purpose, or raw storage. GCC ignores this option, and clang-tidy needs it.
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Wno-type-safety>)

# starling_unit_test(LAYER SOURCES...) tests one folder of src/ through its own headers.
function(starling_unit_test layer)
  add_executable(test_${layer} ${ARGN})
  target_link_libraries(test_${layer} PRIVATE starling_${layer} GTest::gtest_main)
  starling_unity_build(test_${layer})
  add_test(NAME unit.${layer} COMMAND test_${layer})
endfunction()

# With these settings a job of any size runs as it would on a large host. 3, 7 and 20 ranks fill its domains unevenly.
set(many_cores STARLING_OVERSUBSCRIBED=no "HWLOC_SYNTHETIC=package:2 numa:3 l3:2 core:2 pu:1")
set(segment_tests CollectiveRandom.ShortData:CollectiveRandom.MediumData:*SameBits*:CollectiveRepeated*-*ComeAndGo)

include(cluster/Functions.cmake)
include(skips/Functions.cmake)

# Where the stand-in for libfabric is built, and the providers that it imitates.
set(fabric_stand_in_folder ${CMAKE_CURRENT_BINARY_DIR}/fabric/stand_in/lib)
set(imitated_providers verbs efa cxi psm3 opx)

foreach(folder coverage base recording job datatype transport pt2pt coll recovery io rma check bindings mpi fortran launcher
               cluster schedulers wrappers debugging cli packaging tools benchmarks soak fuzz limits gpu faults skips)
  add_subdirectory(${folder})
endforeach()
if(STARLING_FOREIGN_ABIS)
  add_subdirectory(abis)
else()
  skipped_without(abis "foreign ABIs")
endif()

# Several folders leave out their tests of the fabric transport when the build has none.
if(LIBFABRIC_INCLUDE_DIR)
  add_subdirectory(fabric)
else()
  skipped_test(fabric "this build has no libfabric")
endif()
