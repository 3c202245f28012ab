starling_unit_test(job ancestry_test.cpp control_groups_test.cpp control_keys_test.cpp control_socket_test.cpp
                   cpus_test.cpp group_test.cpp pmi_wire_test.cpp rank_set_test.cpp spawn_request_test.cpp
                   stream_cipher_test.cpp supervision/merged_reports_test.cpp supervision/supervisor_test.cpp)
target_link_libraries(test_job PRIVATE test_shell)

add_executable(job_probe probe.cpp)
target_link_libraries(job_probe PRIVATE starling_job)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME job.foreign COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/foreign_test.py
                                  $<TARGET_FILE:job_probe>)

add_executable(job_allocate allocate.cpp)
target_link_libraries(job_allocate PRIVATE mpi_abi)
add_test(NAME job.memory_limit COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/memory_limit_test.py
                                       $<TARGET_FILE:mpiexec> $<TARGET_FILE:job_allocate>)

if(PMIX_INCLUDE_DIR)
  add_library(stand_in_pmix SHARED stand_in_pmix.cpp)
  target_include_directories(stand_in_pmix SYSTEM PRIVATE ${PMIX_INCLUDE_DIR})
  target_compile_options(stand_in_pmix PRIVATE -O0)
  set_target_properties(stand_in_pmix PROPERTIES OUTPUT_NAME pmix SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY stand_in)
  add_test(NAME job.pmix COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/pmix_test.py $<TARGET_FILE:job_probe>
                                 $<TARGET_FILE:stand_in_pmix>)
else()
  skipped_test(job.pmix "there is no pmix.h")
endif()
