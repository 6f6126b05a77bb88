add_unit_tests(check checks_test.cpp)
