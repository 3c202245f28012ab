starling_layer(tool call.cpp catalog.cpp control.cpp events.cpp interface.cpp opening.cpp performance.cpp
               profile.cpp profile_format.cpp USES check)

find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
target_include_directories(starling_tool SYSTEM PRIVATE ${JSON_INCLUDE_DIR})
# It runs once, and is mostly the JSON library, which takes long to optimise.
set_source_files_properties(profile_format.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-Og>)
starling_join_sources(starling_tool)
