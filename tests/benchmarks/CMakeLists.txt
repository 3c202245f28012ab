find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(name comparing running)
  add_test(NAME benchmarks.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(
    benchmarks.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
    "PYTHONPATH=${PROJECT_SOURCE_DIR};STARLING_PREFIX=${PROJECT_BINARY_DIR};TIMINGS=$<TARGET_FILE:timings>")
endforeach()
