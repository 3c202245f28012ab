starling_unit_test(recording messages_test.cpp samples_test.cpp snapshot_test.cpp wait_states_test.cpp)
