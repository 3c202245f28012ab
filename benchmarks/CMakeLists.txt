add_executable(collective_write collective_write.c)
target_link_libraries(collective_write PRIVATE mpi_abi)

add_executable(recovery recovery.c)
target_link_libraries(recovery PRIVATE mpi_abi)

add_executable(instructions instructions.c)
target_link_libraries(instructions PRIVATE mpi_abi)

# This target is for the tests. `./dev bench` compiles the same sources itself, once with each MPI.
find_package(Threads REQUIRED)
add_executable(
  timings
  timings/collectives.c
  timings/communicators.c
  timings/datatypes.c
  timings/distance.c
  timings/habits.c
  timings/harness.c
  timings/main.c
  timings/matching.c
  timings/messages.c
  timings/one_sided.c
  timings/requests.c)
target_link_libraries(timings PRIVATE mpi_abi Threads::Threads)

add_executable(gpu_timings gpu/device.c gpu/main.c)
target_link_libraries(gpu_timings PRIVATE mpi_abi ${CMAKE_DL_LIBS})
