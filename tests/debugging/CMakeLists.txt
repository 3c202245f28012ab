# Tests of what Starling tells a user about hangs, mistakes and where time goes.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

foreach(program hangs mistakes mistakes_calls mistakes_one_sided mistakes_threads traffic delays)
  add_executable(${program} ${program}.c)
  target_compile_options(${program} PRIVATE -g -O0)
  target_link_libraries(${program} PRIVATE mpi_abi Threads::Threads)
endforeach()

foreach(name hangs check profile delays trace)
  add_test(NAME debugging.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py
                                          ${PROJECT_BINARY_DIR})
  set_tests_properties(debugging.${name} PROPERTIES TIMEOUT 900)
endforeach()
cluster_test(deadlock deadlock_test.py ${PROJECT_BINARY_DIR})

add_library(skewed_clock MODULE skewed_clock.c)
cluster_test(profile profile_test.py ${PROJECT_BINARY_DIR})

# A sanitizer reports crashes itself.
if(TARGET starling-stack AND NOT STARLING_SANITIZER)
  add_executable(crashes crashes.c)
  target_compile_options(crashes PRIVATE -g -O0 -UNDEBUG -fno-stack-protector)
  target_link_libraries(crashes PRIVATE mpi_abi Threads::Threads)
  add_test(NAME debugging.crashes COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/crashes_test.py
                                          ${PROJECT_BINARY_DIR})
  set_tests_properties(debugging.crashes PROPERTIES TIMEOUT 900)
endif()
