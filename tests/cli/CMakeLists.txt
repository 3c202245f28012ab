find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(name info report page doctor)
  add_test(NAME cli.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(cli.${name} PROPERTIES ENVIRONMENT STARLING=$<TARGET_FILE:starling> TIMEOUT 300)
endforeach()
set_tests_properties(cli.page PROPERTIES LABELS slow SKIP_RETURN_CODE 77)

starling_unit_test(doctor_analysis doctor_findings_test.cpp doctor_folding_test.cpp doctor_schedule_test.cpp)
