find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(name comparing running)
  add_test(NAME benchmarks.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(
    benchmarks.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
    "PYTHONPATH=${PROJECT_SOURCE_DIR};STARLING_PREFIX=${PROJECT_BINARY_DIR};TIMINGS=$<TARGET_FILE:timings>")
endforeach()

# The budgets are for one compiler and processor.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_BUILD_TYPE STREQUAL Release
   AND NOT STARLING_SANITIZER)
  add_test(NAME benchmarks.instructions COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/instructions_test.py
                                                $<TARGET_FILE:mpiexec> $<TARGET_FILE:instructions>)
  set_tests_properties(benchmarks.instructions PROPERTIES TIMEOUT 300 ENVIRONMENT STARLING_OVERSUBSCRIBED=no)

  add_executable(short_job short_job.c)
  target_link_libraries(short_job PRIVATE mpi_abi)
  add_test(NAME benchmarks.footprint
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/footprint_test.py $<TARGET_FILE:mpiexec>
                   $<TARGET_FILE:short_job> $<IF:$<BOOL:${text_order}>,ordered,unordered>)
endif()
