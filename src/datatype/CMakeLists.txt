starling_layer(
  datatype
  array_constructors.cpp
  buffer.cpp
  constructors.cpp
  contents.cpp
  copy_kernels.cpp
  cursor.cpp
  datatype.cpp
  description.cpp
  element_count.cpp
  external32.cpp
  fingerprint.cpp
  layout_builder.cpp
  named_types.cpp
  operation.cpp
  packing.cpp
  predefined.cpp
  reduction.cpp
  reduction_kernels.cpp
  shape_builder.cpp
  user_reduction.cpp
  USES base)

# A fused multiply-add in one loop and not in another would make a result depend on its position. The loops that are
# worth vectorising say so; -O3 would only inflate the others.
set_source_files_properties(reduction_kernels.cpp PROPERTIES COMPILE_OPTIONS
                                                             "-ffp-contract=off;-fopenmp-simd;$<$<CONFIG:Release>:-O2>")
if(STARLING_SANITIZER)
  # Clang warns that it cannot vectorise an instrumented loop.
  set_property(SOURCE reduction_kernels.cpp APPEND PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
endif()
