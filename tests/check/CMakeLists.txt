starling_unit_test(check overlap_test.cpp signatures_test.cpp)
