add_unit_tests(output
    background_test.cpp comparison_test.cpp formats_test.cpp notable_calls_test.cpp output_file_test.cpp
    pictures_test.cpp)

add_executable(print_sample print_sample.cpp)
target_link_libraries(print_sample PRIVATE rpcscope_output)
target_include_directories(print_sample PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(print_sample PRIVATE -O0)
share_headers(print_sample)
add_test(NAME schemas
    COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/schemas_test.py $<TARGET_FILE:print_sample>)
