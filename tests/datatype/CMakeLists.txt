starling_unit_test(
  datatype
  constructors_test.cpp
  copy_bytes_test.cpp
  copy_test.cpp
  model.cpp
  packing_test.cpp
  predefined_test.cpp
  reduction_test.cpp
  short_floats_test.cpp
  user_reduction_test.cpp)

# The naive fold must round as the kernels do.
target_compile_options(test_datatype PRIVATE -ffp-contract=off)
