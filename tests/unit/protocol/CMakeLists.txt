add_unit_tests(protocol
    afs_test.cpp checked_decode.cpp checked_rx.cpp compound_test.cpp ganesha_handle_test.cpp
    names_test.cpp oncrpc_test.cpp rx_test.cpp)
target_include_directories(protocol_tests PRIVATE ${PROJECT_SOURCE_DIR})
