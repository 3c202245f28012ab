starling_unit_test(check access_set_test.cpp overlap_test.cpp signatures_test.cpp)
