add_executable(test_recovery agreement_test.cpp message_test.cpp revocation_test.cpp simulation.cpp)
target_link_libraries(test_recovery PRIVATE starling_recovery GTest::gtest_main)
starling_unity_build(test_recovery)
target_compile_options(test_recovery PRIVATE -O1)

add_test(NAME unit.recovery COMMAND test_recovery --gtest_filter=-*Long.*)
add_test(NAME unit.recovery.long COMMAND test_recovery --gtest_filter=*Long.*)
set_tests_properties(unit.recovery.long PROPERTIES LABELS slow TIMEOUT 1800)
