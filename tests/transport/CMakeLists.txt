starling_unit_test(
  transport
  address_test.cpp
  fabric/adapter_distance_test.cpp fabric/memory_check_test.cpp fabric/packet_test.cpp fabric/provider_choice_test.cpp
  shm/bulk_writer_test.cpp shm/inbox_test.cpp shm/link_test.cpp shm/numa_test.cpp shm/ring_allocator_test.cpp
  shm/ring_test.cpp shm/watermark_test.cpp
  tcp/handshake_test.cpp tcp/link_test.cpp tcp/stream_test.cpp)
target_link_options(test_transport PRIVATE LINKER:--wrap=recv)  # For tcp/link_test.cpp.

add_executable(bad_buffer bad_buffer.cpp)
target_link_libraries(bad_buffer PRIVATE mpi_abi)

# These tests pass or fail according to what the job prints.
function(bad_buffer_tests transport)
  foreach(side send receive)
    set(name transport.bad_${side}_buffer.${transport})
    add_test(NAME ${name} COMMAND mpiexec -n 2 $<TARGET_FILE:bad_buffer> ${side})
    set_tests_properties(
      ${name} PROPERTIES TIMEOUT 120 ENVIRONMENT "STARLING_TRANSPORT=${transport};FI_PROVIDER=tcp"
      PASS_REGULAR_EXPRESSION "rank 1: this rank's own ${side} buffer .*: 8,388,608 bytes at 0x[0-9a-f]+, (for|from) rank 0"
      FAIL_REGULAR_EXPRESSION "lost rank")
  endforeach()
endfunction()
bad_buffer_tests(tcp)

if(LIBFABRIC_INCLUDE_DIR)
  bad_buffer_tests(fabric)
  add_executable(test_fabric fabric/network_test.cpp)
  target_include_directories(test_fabric SYSTEM PRIVATE ${LIBFABRIC_INCLUDE_DIR})
  target_link_libraries(test_fabric PRIVATE starling_transport GTest::gtest_main)
  add_test(NAME unit.fabric COMMAND test_fabric --gtest_filter=-FabricThreads.*)
  set_tests_properties(unit.fabric PROPERTIES ENVIRONMENT FI_PROVIDER=tcp)
  add_test(NAME unit.fabric_threads COMMAND test_fabric --gtest_filter=FabricThreads.*)
  set_tests_properties(unit.fabric_threads PROPERTIES ENVIRONMENT "FI_PROVIDER=tcp;FI_OFI_RXM_DATA_AUTO_PROGRESS=1")
endif()
