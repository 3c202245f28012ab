find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set(table ${CMAKE_CURRENT_SOURCE_DIR}/table)
set(header ${PROJECT_BINARY_DIR}/include/mpi.h)
set(folder ${CMAKE_CURRENT_BINARY_DIR}/entry_points)
file(GLOB generator CONFIGURE_DEPENDS generator/*.py)
file(GLOB chapters CONFIGURE_DEPENDS table/chapters/*.txt)
list(TRANSFORM chapters REPLACE ".*/(.*)[.]txt$" "${folder}/\\1.cpp" OUTPUT_VARIABLE entry_points)
file(GLOB kinds CONFIGURE_DEPENDS table/kinds/*.txt)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)

# The generator leaves alone what has not changed, so a stamp says when it last ran.
add_custom_command(
  OUTPUT generated.stamp
  BYPRODUCTS ${header} ${entry_points} ${folder}/mpi_types.h
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py ${table} ${header} ${folder}
  COMMAND ${CMAKE_COMMAND} -E touch generated.stamp
  DEPENDS ${generator} ${chapters} ${kinds} table/constants.txt table/mpi.h.in table/abis/standard/types.h.in
          table/abis/standard/with_fortran.h.in
  COMMENT "Generating mpi.h and the entry points"
  VERBATIM)
add_custom_target(interface DEPENDS generated.stamp)

# Each ABI's sources are joined into two: those that a message passes through, and the rest, which need less optimising.
# The first is linked first, and so has the inline functions. This sets `joined` to the two.
function(starling_join_bindings folder)
  set(hot_names buffers collective_buffers collectives completion one_sided point_to_point reductions requests)
  foreach(source IN LISTS sources ARGN)
    cmake_path(GET source STEM name)
    if(name IN_LIST hot_names)
      string(APPEND hot "#include \"${source}\"\n")
    else()
      string(APPEND cold "#include \"${source}\"\n")
    endif()
  endforeach()
  file(GENERATE OUTPUT ${folder}/hot.cpp CONTENT "${hot}")
  file(GENERATE OUTPUT ${folder}/cold.cpp CONTENT "${cold}")
  set_source_files_properties(${folder}/hot.cpp PROPERTIES COMPILE_OPTIONS ${inline_in_long_text})
  set_source_files_properties(${folder}/cold.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
  set(joined ${folder}/hot.cpp ${folder}/cold.cpp PARENT_SCOPE)
endfunction()

starling_join_bindings(${folder} ${entry_points})
add_library(mpi_abi SHARED ${joined})
add_dependencies(mpi_abi interface)
target_include_directories(mpi_abi PUBLIC ${PROJECT_BINARY_DIR}/include PRIVATE ${folder})
list(TRANSFORM layers PREPEND starling_ OUTPUT_VARIABLE engine)
target_link_libraries(mpi_abi PRIVATE ${engine} ${CMAKE_DL_LIBS})

# The library brings its own C++ run time, hidden, so that it loads quickly and suits any program's.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(mpi_abi PRIVATE ${own_run_time} LINKER:--gc-sections
                    LINKER:--version-script=${exports})
set_target_properties(mpi_abi PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                         LINK_DEPENDS ${exports})

install(TARGETS mpi_abi LIBRARY DESTINATION lib)
install(FILES ${header} DESTINATION include)

if(STARLING_FOREIGN_ABIS)
  add_subdirectory(abis)
endif()
