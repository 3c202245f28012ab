starling_layer(job command_settings.cpp connected_processes.cpp control_groups.cpp control_keys.cpp control_socket.cpp
               cpus.cpp failures.cpp foreign_variables.cpp group.cpp host_map.cpp installation.cpp job.cpp mpiexec.cpp
               network_interfaces.cpp network_namespace.cpp notice_log.cpp output.cpp protocol.cpp rank_report.cpp
               slurm_network.cpp spawn_request.cpp starter.cpp stray_variables.cpp stream_cipher.cpp USES recording)

file(GLOB supervision CONFIGURE_DEPENDS supervision/*.cpp)
target_sources(starling_job PRIVATE control_stream.cpp rank_set.cpp recordings.cpp source_lines.cpp supervision.cpp ${supervision})

target_include_directories(starling_job SYSTEM PRIVATE ${SODIUM_INCLUDE_DIR})
target_link_libraries(starling_job PRIVATE ${SODIUM_ARCHIVE})

# These run starling-stack.
target_sources(starling_job PRIVATE crash.cpp hidden_child.cpp stack_inspection.cpp)

# These serve other launchers. libpmix is loaded at run time, and without its headers only PMIx is left out.
target_sources(starling_job PRIVATE ancestry.cpp bootstrap.cpp foreign.cpp pmi.cpp pmi_wire.cpp
                                    pmix.cpp)
find_package(Threads REQUIRED)
target_link_libraries(starling_job PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
# A rank leaves its job only at exit, so its code must outlast dlclose.
target_link_options(starling_job INTERFACE LINKER:-z,nodelete)
find_path(PMIX_INCLUDE_DIR pmix.h PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pmix2/include)
if(PMIX_INCLUDE_DIR)
  target_include_directories(starling_job SYSTEM PRIVATE ${PMIX_INCLUDE_DIR})
else()
  message(STATUS "No pmix.h: programs will not start under srun --mpi=pmix or Open MPI's mpirun")
endif()

# A shared libhwloc is loaded at run time, by the calls that need it, and an archive is linked in. Without hwloc's
# headers only the host is known.
target_sources(starling_job PRIVATE hardware.cpp)
find_path(HWLOC_INCLUDE_DIR hwloc.h)
find_library(HWLOC_LIBRARY hwloc)
if(HWLOC_INCLUDE_DIR AND NOT CMAKE_CROSSCOMPILING)
  target_include_directories(starling_job SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
  set_source_files_properties(hardware.cpp PROPERTIES COMPILE_DEFINITIONS STARLING_HWLOC)
  if(HWLOC_LIBRARY MATCHES "[.]a$")
    set_property(SOURCE hardware.cpp APPEND PROPERTY COMPILE_DEFINITIONS STARLING_HWLOC_ARCHIVE)
    target_link_libraries(starling_job PRIVATE ${HWLOC_LIBRARY})
  endif()
else()
  message(STATUS "Without hwloc.h, collectives and MPI_Comm_split_type will know of no hardware within a host")
endif()
