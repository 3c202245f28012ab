# The commands in bin/, which the build folder and an installed prefix both have.
include_guard()

# starling_program(NAME SOURCES... USES LAYER [FOLDER PATH] [ALIASES NAMES...]) makes NAME in bin/ or in that folder, and
# a symbolic link for each alias. The sources are a unity build of cold code (see Layers.cmake).
function(starling_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "USES;FOLDER" ALIASES)
  if(NOT program_FOLDER)
    set(program_FOLDER bin)
  endif()
  set(folder ${PROJECT_BINARY_DIR}/${program_FOLDER})
  add_executable(${name} ${program_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder} INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_libraries(${name} PRIVATE starling_${program_USES})
  starling_unity_build(${name})
  starling_optimize(${name} cold)
  # Loading the C++ run time would take about as long as the rest of a short job.
  target_link_options(${name} PRIVATE ${own_run_time} ${packed_relocations} LINKER:--gc-sections)
  install(TARGETS ${name} DESTINATION ${program_FOLDER})
  foreach(alias IN LISTS program_ALIASES)
    add_custom_command(TARGET ${name} POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink ${name} ${folder}/${alias}
                       VERBATIM)
    install(FILES ${folder}/${alias} DESTINATION ${program_FOLDER})
  endforeach()
endfunction()
