target_sources(starling_transport PRIVATE adapter_distance.cpp memory_check.cpp memory_monitor.cpp provider_choice.cpp
                                          reorder_buffer.cpp wire.cpp)

# The build needs only the headers. The library is loaded at run time, by the jobs that use it.
find_path(LIBFABRIC_INCLUDE_DIR rdma/fabric.h)
if(LIBFABRIC_INCLUDE_DIR)
  target_sources(starling_transport PRIVATE endpoint.cpp library.cpp link.cpp link_rdma.cpp network.cpp
                                            offers.cpp packet_pool.cpp registrar.cpp registration_cache.cpp
                                            rma_endpoint.cpp)
  target_include_directories(starling_transport SYSTEM PRIVATE ${LIBFABRIC_INCLUDE_DIR})
  target_link_libraries(starling_transport PRIVATE ${CMAKE_DL_LIBS})
  if(STARLING_TESTS)
    # The stub is compiled, though unused, to check that a build without the headers keeps working.
    add_library(starling_absent_fabric OBJECT absent.cpp)
    target_link_libraries(starling_absent_fabric PRIVATE starling_job)
  endif()
else()
  message(STATUS "libfabric's headers were not found, so there will be no fabric transport")
  target_sources(starling_transport PRIVATE absent.cpp)
endif()
