# Fortran programs would lack a sanitizer's run time, and a cross build has no Fortran compiler for its target.
if(STARLING_SANITIZER OR CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH bindings)
file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ${bindings}/*.py ${bindings}/table/*.txt table/*)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set(common_sources arguments.cpp attributes.cpp callbacks.cpp strings.cpp)
set(section_sources layout.cpp sections.cpp)

# fortran_library(TARGET ABI C_LIBRARY SOURCES... [GENERATED FILES...]) makes the library that Fortran calls in one ABI.
function(fortran_library target abi c_library)
  cmake_parse_arguments(PARSE_ARGV 3 library "" "" GENERATED)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  add_custom_command(
    OUTPUT ${abi}.stamp
    BYPRODUCTS ${folder}/shims.cpp ${library_GENERATED}
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${bindings}/generator $<TARGET_FILE:Python3::Interpreter> -B
            ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate_fortran.py ${abi} ${folder}
    COMMAND ${CMAKE_COMMAND} -E touch ${abi}.stamp
    DEPENDS ${inputs}
    COMMENT "Generating the Fortran bindings for the ${abi} ABI"
    VERBATIM)
  add_custom_target(${target}_interface DEPENDS ${abi}.stamp)

  add_library(${target} SHARED ${folder}/shims.cpp abis/${abi}.cpp ${common_sources} ${library_UNPARSED_ARGUMENTS})
  add_dependencies(${target} ${target}_interface)
  target_link_libraries(${target} PRIVATE starling_options ${c_library} ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE ${own_run_time} LINKER:--gc-sections LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN)
  starling_unity_build(${target})
  starling_optimize(${target} hot)
  # There are thousands of shims, each a few calls long, and nothing could catch an exception from one.
  set_source_files_properties(${folder}/shims.cpp PROPERTIES COMPILE_OPTIONS "-Og;-g0;-fno-exceptions")
endfunction()

# Programs that were compiled elsewhere need no Fortran compiler here.
if(STARLING_FOREIGN_ABIS)
  fortran_library(mpich_fortran mpich mpich_abi ${section_sources})
  starling_foreign_library(mpich_fortran mpich mpifort 12)
  # Debian's name for the same library.
  starling_foreign_alias(mpich_fortran mpich libmpichfort.so.12)

  fortran_library(openmpi_fortran openmpi openmpi_abi)
  starling_foreign_library(openmpi_fortran openmpi mpi_mpifh 40)
  # The same library stands in for those of Open MPI's modules.
  starling_foreign_alias(openmpi_fortran openmpi libmpi_usempif08.so.40)
  starling_foreign_alias(openmpi_fortran openmpi libmpi_usempi_ignore_tkr.so.40)
endif()

find_program(STARLING_FORTRAN_COMPILER gfortran DOC "GNU Fortran, for the modules and mpifort")
if(NOT STARLING_FORTRAN_COMPILER)
  message(STATUS "There is no gfortran, so mpif.h, the modules and mpifort are left out")
  return()
endif()

set(folder ${CMAKE_CURRENT_BINARY_DIR}/standard)
set(include ${PROJECT_BINARY_DIR}/include)
set(module_sources mpi_f08_types.f90 mpi.f90 mpi_f08.f90 mpi_f08_portable.f90 mpi_ext.f90)
list(TRANSFORM module_sources PREPEND ${folder}/)
set(include_files ${folder}/mpif.h ${folder}/mpif-ext.h)
set(for_programs mpif.h mpif-ext.h mpi_f08_types.mod mpi.mod mpi_f08.mod mpi_ext.mod mpi_f08_ext.mod)
list(TRANSFORM for_programs PREPEND ${include}/)
add_custom_command(
  OUTPUT types.o
  BYPRODUCTS ${for_programs}
  COMMAND ${STARLING_FORTRAN_COMPILER} -J${include} -O1 -fPIC -c ${folder}/mpi_f08_types.f90 -o types.o
  COMMAND ${STARLING_FORTRAN_COMPILER} -J${include} -fsyntax-only ${folder}/mpi.f90 ${folder}/mpi_f08.f90
          ${folder}/mpi_ext.f90
  COMMAND ${CMAKE_COMMAND} -E copy ${include_files} ${include}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/share/starling/fortran
  COMMAND ${CMAKE_COMMAND} -E copy ${module_sources} ${PROJECT_BINARY_DIR}/share/starling/fortran
  DEPENDS ${module_sources} ${include_files}
  COMMENT "Compiling the Fortran modules"
  VERBATIM)

fortran_library(starling_fortran standard mpi_abi ${section_sources} kind_flags.cpp kinds.cpp
                ${CMAKE_CURRENT_BINARY_DIR}/types.o GENERATED ${module_sources} ${include_files})
target_compile_definitions(starling_fortran PRIVATE STARLING_FORTRAN_STANDARD_ABI)
# The header is copied out of the Fortran compiler's include folder, whose other headers would not suit every compiler.
execute_process(COMMAND ${STARLING_FORTRAN_COMPILER} -print-file-name=include/ISO_Fortran_binding.h
                OUTPUT_VARIABLE binding_header OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
configure_file(${binding_header} compiler/ISO_Fortran_binding.h COPYONLY)
target_include_directories(starling_fortran SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/compiler)
set_target_properties(starling_fortran PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

install(TARGETS starling_fortran LIBRARY DESTINATION lib)
install(FILES ${for_programs} DESTINATION include)
install(FILES ${module_sources} DESTINATION share/starling/fortran)
