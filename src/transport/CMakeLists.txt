starling_layer(
  transport
  address.cpp availability.cpp fallback.cpp network.cpp secret.cpp transports.cpp
  shm/arena.cpp shm/bulk_writer.cpp shm/doorbell.cpp shm/endpoint.cpp shm/fork_copy.cpp shm/heap.cpp shm/inbox.cpp
  shm/link.cpp shm/numa.cpp shm/peer_memory.cpp shm/reclamation.cpp shm/ring_allocator.cpp
  tcp/handshake.cpp tcp/link.cpp tcp/network.cpp tcp/socket.cpp tcp/stream_decoder.cpp tcp/stream_encoder.cpp
  USES datatype job)

# The fuzz harnesses replace socket calls and the opening of the fabric with the linker's --wrap, which affects only calls
# between objects.
set_source_files_properties(tcp/socket.cpp transports.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Memcheck's client requests are a few instructions that do nothing outside it.
find_path(VALGRIND_INCLUDE_DIR valgrind/memcheck.h REQUIRED)
target_include_directories(starling_transport SYSTEM PUBLIC ${VALGRIND_INCLUDE_DIR})

target_include_directories(starling_transport SYSTEM PRIVATE ${SODIUM_INCLUDE_DIR})
target_link_libraries(starling_transport PRIVATE ${SODIUM_ARCHIVE})

add_subdirectory(fabric)
