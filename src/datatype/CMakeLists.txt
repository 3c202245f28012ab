starling_layer(datatype USES gpu)

# The copy loops take the longest to compile, and their inlining should not depend on the size of the other sources.
set_source_files_properties(copy_kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# GCC would expand the copies of the two ends itself, where it knows a bound on their length.
set_source_files_properties(copy_bytes.cpp PROPERTIES COMPILE_OPTIONS -fno-builtin-memcpy)

# A fused multiply-add in one loop and not in another would make a result depend on its position. The loops that are
# worth vectorising say so; -O3 would only inflate the others.
set_source_files_properties(reduction_kernels.cpp PROPERTIES COMPILE_OPTIONS
                                                             "-ffp-contract=off;-fopenmp-simd;$<$<CONFIG:Release>:-O2>")
if(STARLING_SANITIZER)
  # Clang warns that it cannot vectorise an instrumented loop.
  set_property(SOURCE reduction_kernels.cpp APPEND PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
endif()
