add_unit_tests(cli analysis_test.cpp command_line_test.cpp)
