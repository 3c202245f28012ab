add_executable(heat heat.c)
target_link_libraries(heat PRIVATE mpi_abi m)

add_executable(resilient_heat resilient_heat.c)
target_link_libraries(resilient_heat PRIVATE mpi_abi m)
