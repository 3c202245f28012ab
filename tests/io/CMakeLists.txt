add_executable(test_storage storage_test.cpp)
target_link_libraries(test_storage PRIVATE starling_io GTest::gtest_main)
add_test(NAME unit.storage COMMAND test_storage)

add_executable(test_file_domains file_domains_test.cpp)
target_link_libraries(test_file_domains PRIVATE starling_io GTest::gtest_main)
add_test(NAME unit.file_domains COMMAND test_file_domains)
