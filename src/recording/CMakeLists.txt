starling_layer(recording COLD USES base)

find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
target_include_directories(starling_recording SYSTEM PRIVATE ${JSON_INCLUDE_DIR})
# It is mostly the JSON library, which takes long to optimise.
set_source_files_properties(profile_file.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-Og>)
