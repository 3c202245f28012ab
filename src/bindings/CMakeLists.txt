find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

set(table ${CMAKE_CURRENT_SOURCE_DIR}/table)
set(header ${PROJECT_BINARY_DIR}/include/mpi.h)
set(folder ${CMAKE_CURRENT_BINARY_DIR}/entry_points)
file(GLOB generator CONFIGURE_DEPENDS generator/*.py)
file(GLOB chapters CONFIGURE_DEPENDS table/chapters/*.txt)
list(TRANSFORM chapters REPLACE ".*/(.*)[.]txt$" "${folder}/\\1.cpp" OUTPUT_VARIABLE entry_points)
file(GLOB kinds CONFIGURE_DEPENDS table/kinds/*.txt)
file(GLOB header_parts CONFIGURE_DEPENDS table/abis/standard/*.in)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)

# The generator does not touch files that have not changed, so a stamp file records when it last ran.
add_custom_command(
  OUTPUT generated.stamp
  BYPRODUCTS ${header} ${entry_points} ${folder}/mpi_types.h
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py ${table} ${header} ${folder}
  COMMAND ${CMAKE_COMMAND} -E touch generated.stamp
  DEPENDS ${generator} ${chapters} ${kinds} table/constants.txt table/mpi.h.in ${header_parts}
  COMMENT "Generating mpi.h and the entry points"
  VERBATIM)
add_custom_target(interface DEPENDS generated.stamp)

list(TRANSFORM layers PREPEND starling_ OUTPUT_VARIABLE engine)

# starling_compile_bindings(ABI INTERFACE FOLDER GENERATED_SOURCES...) makes two object libraries, each of one
# translation unit: ABI_hot has the procedures that move data, and ABI_cold has the others. INTERFACE is the target that
# runs the generator. This sets `objects` to the two, the hot one first, because the linker keeps the first copy of an
# inline function.
function(starling_compile_bindings abi interface folder)
  set(hot_names aliasing buffers collective_buffers collectives completion leniency one_sided point_to_point
                reductions requests)
  foreach(source IN LISTS sources ARGN)
    cmake_path(GET source STEM name)
    if(name IN_LIST hot_names)
      string(APPEND hot "#include \"${source}\"\n")
    else()
      string(APPEND cold "#include \"${source}\"\n")
    endif()
  endforeach()
  foreach(usage hot cold)
    file(GENERATE OUTPUT ${folder}/${usage}.cpp CONTENT "${${usage}}")
    add_library(${abi}_${usage} OBJECT ${folder}/${usage}.cpp)
    add_dependencies(${abi}_${usage} ${interface})
    target_link_libraries(${abi}_${usage} PRIVATE ${abi}_bindings)
    set_target_properties(${abi}_${usage} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
    starling_optimize(${abi}_${usage} ${usage})
  endforeach()
  add_library(${abi}_bindings INTERFACE)
  target_include_directories(${abi}_bindings INTERFACE ${folder})
  target_link_libraries(${abi}_bindings INTERFACE ${engine} ${CMAKE_DL_LIBS})
  set(objects $<TARGET_OBJECTS:${abi}_hot> $<TARGET_OBJECTS:${abi}_cold> PARENT_SCOPE)
endfunction()

starling_compile_bindings(standard interface ${folder} ${entry_points})
add_library(mpi_abi SHARED ${objects})
add_dependencies(mpi_abi interface)
target_include_directories(mpi_abi PUBLIC ${PROJECT_BINARY_DIR}/include)
target_link_libraries(mpi_abi PRIVATE standard_bindings)

starling_link_library(mpi_abi)
set_target_properties(mpi_abi PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

install(TARGETS mpi_abi LIBRARY DESTINATION lib)
configure_file(table/abis/standard/mpi-ext.h ${PROJECT_BINARY_DIR}/include/mpi-ext.h COPYONLY)
install(FILES ${header} table/abis/standard/mpi-ext.h DESTINATION include)

if(STARLING_FOREIGN_ABIS)
  add_subdirectory(abis)
endif()
