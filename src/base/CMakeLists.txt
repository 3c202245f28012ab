starling_layer(base EXCEPT debug_information.cpp debug_information_absent.cpp)
# text.cpp is mostly fmt's formatter, which no fast path uses.
set_source_files_properties(text.cpp PROPERTIES COMPILE_DEFINITIONS "STARLING_VERSION=\"${PROJECT_VERSION}\""
                                                COMPILE_OPTIONS "${cold_options}")
target_link_libraries(starling_base PRIVATE ${CMAKE_DL_LIBS})

# Debian and Ubuntu install libbacktrace with GCC, whose include folder would not suit another compiler. The one
# header is therefore copied into the build folder.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libbacktrace.a OUTPUT_VARIABLE archive
                OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET archive PARENT_PATH folder)
find_file(BACKTRACE_HEADER backtrace.h HINTS ${folder}/include CMAKE_FIND_ROOT_PATH_BOTH)
if(BACKTRACE_HEADER)
  configure_file(${BACKTRACE_HEADER} include/backtrace.h COPYONLY)
  target_sources(starling_base PRIVATE debug_information.cpp)
  target_include_directories(starling_base SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
  target_link_libraries(starling_base PRIVATE backtrace)
  if(STARLING_TESTS)
    # The stub is compiled, though unused, to check that a build without the library keeps working.
    add_library(starling_absent_backtrace OBJECT debug_information_absent.cpp)
    target_link_libraries(starling_absent_backtrace PRIVATE starling_options)
  endif()
else()
  target_sources(starling_base PRIVATE debug_information_absent.cpp)
  message(STATUS "No backtrace.h: reports will give addresses in place of source lines")
endif()
