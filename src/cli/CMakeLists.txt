include(${PROJECT_SOURCE_DIR}/cmake/Programs.cmake)

find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)

# The report's page becomes one string in the program, anew whenever one of its files changes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.html report/page.css report/page.js
                                                               report/timeline.js)
file(READ report/page.css style)
file(READ report/page.js script)
file(READ report/timeline.js timeline_script)
file(READ report/page.html page)
string(CONFIGURE "${page}" page @ONLY)
configure_file(report/page_template.cpp.in page_template.cpp @ONLY)

starling_layer(report COLD report/command.cpp report/csv.cpp report/json.cpp report/page.cpp report/profile.cpp
               report/sites.cpp report/summary.cpp report/timeline.cpp report/wording.cpp
               ${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp USES job)
target_include_directories(starling_report SYSTEM PUBLIC ${JSON_INCLUDE_DIR})

file(GLOB analysis CONFIGURE_DEPENDS doctor/analysis/*.cpp)
file(GLOB doctor CONFIGURE_DEPENDS doctor/*.cpp)
starling_layer(doctor_analysis COLD ${analysis} USES report)
starling_layer(doctor COLD ${doctor} USES doctor_analysis comm)

starling_program(starling main.cpp env.cpp info.cpp status.cpp USES doctor)
# The program links the whole engine, because some settings are declared in files that it never calls. The linker drops
# the code that it does not use.
foreach(layer IN LISTS layers)
  target_link_libraries(starling PRIVATE $<TARGET_OBJECTS:starling_${layer}> starling_${layer})
endforeach()
target_include_directories(starling SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
# main.cpp only parses a command line, and optimising the parser takes longer than most of the library.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-O0>)
