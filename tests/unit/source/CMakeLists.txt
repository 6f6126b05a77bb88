add_unit_tests(source
    capture_calls_test.cpp capture_input_test.cpp framer_test.cpp mounts_test.cpp ordering_test.cpp
    recording_test.cpp wait_kinds_test.cpp windows_test.cpp admission_test.cpp)
target_link_libraries(source_tests PRIVATE rpcscope_correlate rpcscope_probes)
