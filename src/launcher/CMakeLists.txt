include(${PROJECT_SOURCE_DIR}/cmake/Programs.cmake)

find_package(Threads REQUIRED)
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)

# Includes go one way. From the bottom up: events, options, placement, abi, stdio, schedulers, daemons, family,
# diagnosis, and this folder.
starling_layer(launcher COLD EXCEPT main.cpp USES job)
target_include_directories(starling_launcher SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR} ${JSON_INCLUDE_DIR})
target_link_libraries(starling_launcher PRIVATE ${HWLOC_LIBRARY} Threads::Threads)
# Optimising the JSON parser would take as long as the rest of the layer.
set_source_files_properties(schedulers/flux_resources.cpp PROPERTIES COMPILE_OPTIONS
                                                                     $<$<CONFIG:Release,RelWithDebInfo>:-O0>)

starling_program(mpiexec main.cpp USES launcher ALIASES mpirun)

configure_file(stdio/sitecustomize.py ${PROJECT_BINARY_DIR}/lib/starling/python/sitecustomize.py COPYONLY)
install(FILES stdio/sitecustomize.py DESTINATION lib/starling/python)

if(STARLING_FOREIGN_ABIS)
  # Every process that a rank starts loads this, so it brings no C library with it.
  add_library(starling_audit MODULE abi/audit.c abi/static_tls.c)
  target_include_directories(starling_audit PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(starling_audit PRIVATE -ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE)
  target_link_options(starling_audit PRIVATE -nostdlib LINKER:--no-undefined LINKER:-z,noseparate-code)
  set_target_properties(starling_audit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/starling)
  install(TARGETS starling_audit LIBRARY DESTINATION lib/starling)
endif()
