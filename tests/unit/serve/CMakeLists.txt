add_unit_tests(serve flight_test.cpp metrics_test.cpp)
target_compile_definitions(serve_tests PRIVATE SAMPLE_RECORDING="${PROJECT_SOURCE_DIR}/tests/samples/format-1.rec")
