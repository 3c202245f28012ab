cmake_minimum_required(VERSION 3.22)
project(Starling VERSION 0.1.0 DESCRIPTION "An MPI 5.0 implementation" LANGUAGES C CXX)

option(STARLING_COMMANDS "Build mpiexec, which needs hwloc, and the compiler wrappers" ON)
option(STARLING_TESTS "Build the tests, which need GoogleTest" OFF)
option(STARLING_WERROR "Treat compiler warnings as errors" OFF)
set(STARLING_SANITIZER "" CACHE STRING "thread; address for AddressSanitizer and UBSan; or fuzzer for those and libFuzzer")

include(CMakeDependentOption)
cmake_dependent_option(STARLING_FOREIGN_ABIS "Build the libraries that have MPICH's and Open MPI's ABIs" ON
                       "NOT STARLING_SANITIZER;NOT CMAKE_CROSSCOMPILING;CMAKE_SYSTEM_PROCESSOR MATCHES x86_64|aarch64" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(cmake/Layers.cmake)
include(cmake/LibraryLayout.cmake)

# libsodium is linked statically, so that nothing needs it at run time. Its archive must be position-independent.
find_path(SODIUM_INCLUDE_DIR sodium.h REQUIRED)
find_library(SODIUM_ARCHIVE libsodium.a REQUIRED)

set(layers base recording job gpu datatype transport pt2pt coll recovery diagnosis comm io rma spawn topology check tool)
foreach(folder IN LISTS layers ITEMS bindings bindings/fortran)
  add_subdirectory(src/${folder})
endforeach()
if(STARLING_COMMANDS)
  add_subdirectory(src/cli)
  add_subdirectory(src/inspector)
  add_subdirectory(src/launcher)
  add_subdirectory(src/wrappers)
  add_subdirectory(packaging)
endif()

if(STARLING_TESTS)
  # Users compile these with mpicc. They are targets so that the tests can run them.
  add_subdirectory(benchmarks)
  add_subdirectory(examples)
  enable_testing()
  if(CMAKE_CROSSCOMPILING)
    add_subdirectory(tests/emulation)
  else()
    add_subdirectory(tests)
  endif()
endif()
