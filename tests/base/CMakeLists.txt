starling_unit_test(base extents_test.cpp function_name_test.cpp handle_table_test.cpp little_endian_test.cpp
                   mapping_test.cpp setting_test.cpp shared_library_test.cpp short_stack_test.cpp
                   streaming_copy_test.cpp system_file_test.cpp text_test.cpp)
