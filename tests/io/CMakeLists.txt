add_executable(test_storage storage_test.cpp)
target_link_libraries(test_storage PRIVATE starling_io GTest::gtest_main)
add_test(NAME unit.storage COMMAND test_storage)
