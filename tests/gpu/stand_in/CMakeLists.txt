add_library(
  cuda_stand_in SHARED
  address_space.cpp
  call.cpp
  context.cpp
  copies.cpp
  device.cpp
  ipc.cpp
  memory.cpp
  module.cpp
  pointer_attributes.cpp
  ptx/instructions.cpp
  ptx/launch.cpp
  ptx/parser.cpp
  storage.cpp
  stream.cpp
  virtual_memory.cpp)
starling_unity_build(cuda_stand_in)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${stand_in_folder})
target_include_directories(cuda_stand_in PRIVATE .)
# Tests push megabytes through the interpreter, whose loops over threads are worth vectorising.
target_compile_options(cuda_stand_in PRIVATE -O2 -ftree-vectorize -ffp-contract=off -fvisibility=hidden
                                             -fvisibility-inlines-hidden)
target_link_options(cuda_stand_in PRIVATE LINKER:-z,nodelete)
add_dependencies(threaded_tests cuda_stand_in)

# A program that links this can include "cuda_driver.hpp", and the stand-in is built with it.
add_library(cuda_driver INTERFACE)
target_include_directories(cuda_driver INTERFACE .)
target_link_libraries(cuda_driver INTERFACE ${CMAKE_DL_LIBS})
add_dependencies(cuda_driver cuda_stand_in)
