# The scripts here are for `./dev gpu`. This test shows only that the benchmark gets the right data, on the stand-in.
add_test(NAME gpu.timings COMMAND mpiexec -n 2 $<TARGET_FILE:gpu_timings> staged pingpong-8B column-stream-64KiB)
set_tests_properties(gpu.timings PROPERTIES TIMEOUT 300 ENVIRONMENT "${stand_in_driver}")
