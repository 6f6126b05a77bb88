add_library(rpcscope_top STATIC
    controls.cpp
    details.cpp
    frame.cpp
    interval_lines.cpp
    keys.cpp
    listings.cpp
    screen.cpp)
target_link_libraries(rpcscope_top PUBLIC rpcscope_output PRIVATE absl::strings fmt::fmt)
