include(${PROJECT_SOURCE_DIR}/cmake/Programs.cmake)

# Only this program links libdw, so that neither a rank nor mpiexec pays for loading it.
find_path(DW_INCLUDE_DIR elfutils/libdwfl.h)
find_library(DW_LIBRARY dw)
if(NOT (DW_INCLUDE_DIR AND DW_LIBRARY AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|aarch64"))
  message(STATUS "Without libdw on x86-64 or AArch64, reports have no stacks of crashes or of ranks outside MPI")
  return()
endif()

find_package(Threads REQUIRED)
starling_program(starling-stack main.cpp object_file.cpp process.cpp registers.cpp symbols.cpp thread_sample.cpp
                 USES job FOLDER lib/starling)
target_include_directories(starling-stack SYSTEM PRIVATE ${DW_INCLUDE_DIR})
target_link_libraries(starling-stack PRIVATE ${DW_LIBRARY} Threads::Threads)
