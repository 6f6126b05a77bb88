add_unit_tests(session analysis_test.cpp)
