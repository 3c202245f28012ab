include(${PROJECT_SOURCE_DIR}/cmake/Programs.cmake)

starling_layer(wrappers command.cpp USES job)

starling_program(mpicc main.cpp USES wrappers)
target_compile_definitions(mpicc PRIVATE COMPILER="${CMAKE_C_COMPILER}" SETTING=c_compiler_setting)

# Meson tries all three names and takes the highest version, so another MPI must not be left to answer to one.
starling_program(mpicxx main.cpp USES wrappers ALIASES mpic++ mpiCC)
target_compile_definitions(mpicxx PRIVATE COMPILER="${CMAKE_CXX_COMPILER}" SETTING=cxx_compiler_setting)

if(TARGET starling_fortran)
  starling_program(mpifort main.cpp USES wrappers ALIASES mpif90 mpif77)
  target_compile_definitions(mpifort PRIVATE COMPILER="${STARLING_FORTRAN_COMPILER}"
                                             SETTING=fortran_compiler_setting FORTRAN)
  add_dependencies(mpifort starling_fortran)
endif()
