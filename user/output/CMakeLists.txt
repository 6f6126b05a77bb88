add_custom_command(OUTPUT assets.cpp
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/assets/embed.cmake
    DEPENDS assets/embed.cmake assets/flame.css assets/flame.js assets/report.css assets/report.js)

add_library(rpcscope_output STATIC
    ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp
    call_lines.cpp
    captions.cpp
    comparison_json.cpp
    comparison_svg.cpp
    comparison_text.cpp
    destination.cpp
    flame_output.cpp
    flame_svg.cpp
    folded.cpp
    html_heat_map.cpp
    html_output.cpp
    html_parts.cpp
    html_tables.cpp
    html_waterfalls.cpp
    markup.cpp
    output_file.cpp
    perfetto.cpp
    progress.cpp
    record_json.cpp
    report_json.cpp
    safe_text.cpp
    summary.cpp
    summary_calls.cpp
    summary_load.cpp
    summary_waits.cpp
    terminal.cpp
    text_page.cpp
    write_queue.cpp)
target_link_libraries(rpcscope_output
    PUBLIC rpcscope_report
    PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
