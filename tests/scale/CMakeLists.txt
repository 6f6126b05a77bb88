add_executable(html_size_test html_size_test.cpp)
target_link_libraries(html_size_test PRIVATE rpcscope_output GTest::gmock_main)
target_include_directories(html_size_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(html_size_test PRIVATE -O0)

add_executable(socket_table_test socket_table_test.cpp)
target_link_libraries(socket_table_test PRIVATE rpcscope_source GTest::gmock_main)
target_include_directories(socket_table_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(socket_table_test PRIVATE -O0)
