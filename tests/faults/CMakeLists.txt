# Tests in which ranks die. Each test is a job of its own, under mpiexec --with-ft ulfm.

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(test_faults main.cpp support.cpp ${PROJECT_SOURCE_DIR}/tests/mpi/support/world.cpp ${sources})
starling_unity_build(test_faults)
target_link_libraries(test_faults PRIVATE mpi_checks)

# fault_test(NAME FILTER PATTERN RANKS COUNTS... [SEEDS COUNT] [ENVIRONMENT SETTINGS...] [SLOW]) adds faults.NAME.COUNT
# for each count of ranks. It runs each test that matches the pattern once for each seed.
function(fault_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test SLOW "FILTER;SEEDS" "RANKS;ENVIRONMENT")
  if(NOT test_SEEDS)
    set(test_SEEDS 1)
  endif()
  foreach(count IN LISTS test_RANKS)
    add_test(NAME faults.${name}.${count}
             COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py $<TARGET_FILE:mpiexec>
                     $<TARGET_FILE:test_faults> ${test_FILTER} --ranks ${count} --seeds ${test_SEEDS})
    set_tests_properties(faults.${name}.${count} PROPERTIES TIMEOUT 1500 ENVIRONMENT "${test_ENVIRONMENT}")
    if(test_SLOW)
      set_property(TEST faults.${name}.${count} APPEND PROPERTY LABELS slow)
    endif()
  endforeach()
endfunction()

set(over_tcp STARLING_TRANSPORT=tcp)
# The semicolon is escaped so that it survives each expansion of the list, and then CTest's own.
set(over_fabric STARLING_TRANSPORT=fabric "FI_PROVIDER=tcp\\$<SEMICOLON>ofi_rxm")

# Each area's tests are listed in a file beside its source.
file(GLOB lists CONFIGURE_DEPENDS *.cmake)
foreach(list IN LISTS lists)
  include(${list})
endforeach()
