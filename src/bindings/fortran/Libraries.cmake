# How the libraries that Fortran calls are built. The tests use these functions too, for a second compiler.

# fortran_library(TARGET ABI C_LIBRARY SOURCES... [FAMILY gfortran|flang] [GENERATED FILES...]) makes the library for
# one ABI. The generator writes to a folder that is named for the ABI.
function(fortran_library target abi c_library)
  cmake_parse_arguments(PARSE_ARGV 3 library "" FAMILY GENERATED)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  cmake_path(GET here PARENT_PATH bindings)
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ${bindings}/*.py ${bindings}/table/*.txt ${here}/table/*)
  list(TRANSFORM library_FAMILY PREPEND --compiler= OUTPUT_VARIABLE compiler_option)
  add_custom_command(
    OUTPUT ${abi}.stamp
    BYPRODUCTS ${folder}/shims.cpp ${library_GENERATED}
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${bindings}/generator $<TARGET_FILE:Python3::Interpreter> -B
            ${here}/generator/generate_fortran.py ${abi} ${folder} ${compiler_option}
    COMMAND ${CMAKE_COMMAND} -E touch ${abi}.stamp
    DEPENDS ${inputs}
    COMMENT "Generating the Fortran bindings for the ${abi} ABI"
    VERBATIM)
  add_custom_target(${target}_interface DEPENDS ${abi}.stamp)

  set(sources abis/${abi}.cpp arguments.cpp attributes.cpp callbacks.cpp strings.cpp ${library_UNPARSED_ARGUMENTS})
  list(TRANSFORM sources PREPEND ${here}/)
  add_library(${target} SHARED ${folder}/shims.cpp ${sources})
  add_dependencies(${target} ${target}_interface)
  target_link_libraries(${target} PRIVATE starling_options ${c_library} ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE ${own_run_time} LINKER:--gc-sections
                                        LINKER:--version-script=${here}/exports.map)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${here}/exports.map INSTALL_RPATH $ORIGIN)
  starling_unity_build(${target})
  starling_optimize(${target} hot)
  # There are thousands of shims, each a few calls long, and nothing could catch an exception from one.
  set_source_files_properties(${folder}/shims.cpp PROPERTIES COMPILE_OPTIONS "-Og;-g0;-fno-exceptions")
endfunction()

function(require_working_flang compiler)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/flang_probe)
  execute_process(COMMAND ${compiler} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/flang_probe.f90 -o ${probe}
                  RESULT_VARIABLE failed ERROR_VARIABLE reason)
  if(NOT failed)
    execute_process(COMMAND ${probe} RESULT_VARIABLE failed ERROR_VARIABLE reason)
  endif()
  if(failed)
    message(FATAL_ERROR "Starling cannot use ${compiler}, though flang 19 works:\n${reason}")
  endif()
endfunction()

# Sets `family` to gfortran or flang, and `binding_header` to the compiler's ISO_Fortran_binding.h.
function(identify_fortran_compiler compiler)
  execute_process(COMMAND ${compiler} --version OUTPUT_VARIABLE version ERROR_QUIET)
  if(version MATCHES "GNU Fortran")
    set(family gfortran)
    execute_process(COMMAND ${compiler} -print-file-name=include OUTPUT_VARIABLE folders
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
  elseif(version MATCHES "flang(-new)? version ([0-9]+)" AND CMAKE_MATCH_2 GREATER_EQUAL 19)
    set(family flang)
    require_working_flang(${compiler})
    execute_process(COMMAND ${compiler} -print-resource-dir OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(folders ${resources}/include ${resources}/../../../include/flang)
  else()
    message(FATAL_ERROR "${compiler} is neither GNU Fortran nor LLVM flang 19 or later. Set STARLING_FORTRAN_COMPILER "
                        "to one of those, or to OFF. docs/fortran.md says how to use another compiler.")
  endif()
  find_file(header ISO_Fortran_binding.h PATHS ${folders} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
  set(family ${family} PARENT_SCOPE)
  set(binding_header ${header} PARENT_SCOPE)
endfunction()

# standard_fortran_library(TARGET COMPILER PREFIX) makes libstarling_fortran, mpif.h and the modules for a compiler, in
# the layout of an installation. The target's COMPILER_FAMILY property says which compiler that is, and its
# INCLUDE_FILES and SHARED_FILES list what is in include/ and share/.
function(standard_fortran_library target compiler prefix)
  identify_fortran_compiler(${compiler})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/standard)
  set(include ${prefix}/include)
  set(share ${prefix}/share/starling/fortran)

  set(headers ${folder}/mpif.h ${folder}/mpif-ext.h)
  set(include_files mpif.h mpif-ext.h mpi_f08_types.mod mpi.mod mpi_f08.mod mpi_ext.mod mpi_f08_ext.mod)
  list(TRANSFORM include_files PREPEND ${include}/)
  set(modules mpi_f08_types mpi mpi_f08 mpi_ext)
  list(TRANSFORM modules REPLACE .+ ${folder}/\\0.f90 OUTPUT_VARIABLE sources)
  list(TRANSFORM modules REPLACE .+ ${CMAKE_CURRENT_BINARY_DIR}/\\0.o OUTPUT_VARIABLE objects)
  set(generated ${sources} ${folder}/mpi_f08_portable.f90)
  set(shared_files ${generated} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/show_kinds.f90)
  # Every module's object is in the library, because flang keeps a module's constants there.
  add_custom_command(
    OUTPUT ${objects}
    BYPRODUCTS ${include_files}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${include} ${share}
    COMMAND ${compiler} -J${include} -O1 -fPIC -c ${sources}
    COMMAND ${CMAKE_COMMAND} -E copy ${headers} ${include}
    COMMAND ${CMAKE_COMMAND} -E copy ${shared_files} ${share}
    DEPENDS ${shared_files} ${headers}
    COMMENT "Compiling the Fortran modules"
    VERBATIM)

  fortran_library(${target} standard mpi_abi c_descriptor.cpp kind_flags.cpp kinds.cpp layout.cpp sections.cpp
                  FAMILY ${family} GENERATED ${generated} ${headers})
  target_sources(${target} PRIVATE ${objects})
  target_compile_definitions(${target} PRIVATE STARLING_FORTRAN_STANDARD_ABI)
  # The header is copied out of the compiler's include folder, whose other headers would not suit every C++ compiler.
  configure_file(${binding_header} compiler/ISO_Fortran_binding.h COPYONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/compiler)
  set_target_properties(
    ${target} PROPERTIES OUTPUT_NAME starling_fortran SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${prefix}/lib
                         COMPILER_FAMILY ${family} INCLUDE_FILES "${include_files}" SHARED_FILES "${shared_files}")
endfunction()
