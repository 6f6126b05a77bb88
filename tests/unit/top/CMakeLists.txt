add_unit_tests(top periods_test.cpp screen_test.cpp)
