if(NOT TARGET mpifort)
  skipped_without(gpu.fortran mpifort)
  return()
endif()

add_library(fortran_device_side STATIC device_side.cpp)
set_target_properties(fortran_device_side PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(fortran_device_side PRIVATE cuda_driver)
add_dependencies(test_fortran fortran_device_side)

foreach(binding 77 90 2008)
  add_test(NAME gpu.fortran.${binding}
           COMMAND ${PROJECT_SOURCE_DIR}/tests/fortran/build-and-run $<TARGET_FILE:mpiexec> $<TARGET_FILE:mpicc>
                   $<TARGET_FILE:mpifort> device -DBINDING=${binding})
  set_tests_properties(gpu.fortran.${binding} PROPERTIES TIMEOUT 600 ENVIRONMENT
                                                         "${stand_in_driver};DEVICE_SIDE=$<TARGET_FILE:fortran_device_side>")
endforeach()
