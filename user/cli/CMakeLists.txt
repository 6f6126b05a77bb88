add_library(rpcscope_cli STATIC
    analysis.cpp
    check_options.cpp
    command_line.cpp
    common_options.cpp
    diff_options.cpp
    parser.cpp
    report_options.cpp
    serve_options.cpp
    top_options.cpp
    trace_options.cpp
    values.cpp)
target_link_libraries(rpcscope_cli PUBLIC rpcscope_output PRIVATE rpcscope_source rpcscope_top CLI11::CLI11)
target_compile_definitions(rpcscope_cli PRIVATE RPCSCOPE_VERSION="${PROJECT_VERSION}")

add_executable(rpcscope
    check_command.cpp
    child_command.cpp
    diff_command.cpp
    inputs.cpp
    live_session.cpp
    main.cpp
    recorder.cpp
    report_command.cpp
    serve_command.cpp
    top_command.cpp
    trace_command.cpp)
target_link_libraries(rpcscope
    PRIVATE rpcscope_check rpcscope_cli rpcscope_serve rpcscope_source rpcscope_top fmt::fmt Threads::Threads)
set_target_properties(rpcscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
