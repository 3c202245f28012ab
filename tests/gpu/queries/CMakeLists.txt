# What Starling says about its support for GPUs. A process loads a driver once, so each case is a job of its own.

add_library(incomplete_driver SHARED incomplete_driver.c)
set(incomplete_folder ${CMAKE_CURRENT_BINARY_DIR}/incomplete)
set_target_properties(incomplete_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                                                   LIBRARY_OUTPUT_DIRECTORY ${incomplete_folder})

add_executable(test_gpu_queries queries_test.cpp)
target_link_libraries(test_gpu_queries PRIVATE mpi_checks cuda_driver GTest::gtest_main)
add_dependencies(test_gpu_queries incomplete_driver)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS queries_test.cpp)
file(STRINGS queries_test.cpp cases REGEX "^TEST\\(")
list(TRANSFORM cases REPLACE "TEST\\(([A-Za-z]+), ([A-Za-z]+).*" "\\1.\\2")
foreach(case IN LISTS cases)
  set(driver ${stand_in_driver})
  set(options "")
  if(case MATCHES "^IncompleteDriver")
    set(driver LD_LIBRARY_PATH=${incomplete_folder})
  elseif(case MATCHES "Mpiexec")
    set(options -memory-alloc-kinds rocm,cuda:managed)
  endif()
  add_test(NAME gpu.queries.${case} COMMAND mpiexec ${options} $<TARGET_FILE:test_gpu_queries> --gtest_filter=${case})
  set_tests_properties(gpu.queries.${case} PROPERTIES ENVIRONMENT "${driver}")
endforeach()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(environment PREFIX=${PROJECT_BINARY_DIR} CC=${CMAKE_C_COMPILER} STAND_IN=${stand_in_folder}
                INCOMPLETE=${incomplete_folder})
add_test(NAME gpu.queries.commands COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/commands_test.py)
set_tests_properties(gpu.queries.commands PROPERTIES ENVIRONMENT "${environment}")
