# Compiles src/bindings again for each foreign ABI.

file(GLOB_RECURSE abi_tables CONFIGURE_DEPENDS ${table}/abis/*.txt ${table}/abis/*.in)

# Gives TARGET the soname libNAME.so.VERSION and a place in lib/starling/ABI, where it looks for its dependencies.
function(starling_foreign_library target abi name version)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/starling/${abi}
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  install(TARGETS ${target} LIBRARY DESTINATION lib/starling/${abi})
endfunction()

# Gives such a library another name in its folder.
function(starling_foreign_alias target abi name)
  set(alias ${PROJECT_BINARY_DIR}/lib/starling/${abi}/${name})
  add_custom_command(TARGET ${target} POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:${target}> ${alias} VERBATIM)
  install(FILES ${alias} DESTINATION lib/starling/${abi})
endfunction()

# Makes the library ABI_abi. Targets that link to it get that ABI's mpi.h, which the target ABI_interface generates.
function(starling_foreign_abi abi version)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  set(header ${folder}/include/mpi.h)
  set(generated ${chapters} conversions.txt extensions.txt objects.txt)
  list(TRANSFORM generated REPLACE "^(.*/)?([^/]*)[.]txt$" "${folder}/\\2.cpp")
  add_custom_command(
    OUTPUT ${abi}.stamp
    BYPRODUCTS ${header} ${generated} ${folder}/mpi_types.h ${folder}/numbering.hpp
    COMMAND Python3::Interpreter -B ${table}/../generator/generate.py --abi ${abi} ${table} ${header} ${folder}
    COMMAND ${CMAKE_COMMAND} -E touch ${abi}.stamp
    DEPENDS ${generator} ${chapters} ${kinds} ${table}/constants.txt ${table}/mpi.h.in ${abi_tables}
    COMMENT "Generating mpi.h and the entry points for ${abi}"
    VERBATIM)
  add_custom_target(${abi}_interface DEPENDS ${abi}.stamp)

  starling_compile_bindings(${abi} ${abi}_interface ${folder} ${generated})
  target_compile_definitions(${abi}_bindings INTERFACE STARLING_ABI_TRAITS="bindings/abis/${abi}.hpp")
  # clang-tidy checks these sources only once, as compiled for the standard ABI.
  set_target_properties(${abi}_hot ${abi}_cold PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

  add_library(${abi}_abi SHARED ${objects} ${abi}.cpp)
  add_dependencies(${abi}_abi ${abi}_interface)
  starling_optimize(${abi}_abi cold)
  target_include_directories(${abi}_abi INTERFACE ${folder}/include)
  target_link_libraries(${abi}_abi PRIVATE ${abi}_bindings)
  starling_link_library(${abi}_abi)
  starling_foreign_library(${abi}_abi ${abi} mpi ${version})
endfunction()

starling_foreign_abi(mpich 12)
starling_foreign_abi(openmpi 40)

# Debian's name for the same library.
starling_foreign_alias(mpich_abi mpich libmpich.so.12)
# MPICH's wrapper links every C++ program to MPI-2's C++ bindings, and packages then name that library without using it.
starling_foreign_alias(mpich_abi mpich libmpicxx.so.12)
starling_foreign_alias(mpich_abi mpich libmpichcxx.so.12)

add_library(openmpi_cxx SHARED openmpi_cxx.cpp)
target_link_libraries(openmpi_cxx PRIVATE openmpi_abi)
target_link_options(openmpi_cxx PRIVATE ${own_run_time})
starling_foreign_library(openmpi_cxx openmpi mpi_cxx 40)
