add_unit_tests(cli command_line_test.cpp)
