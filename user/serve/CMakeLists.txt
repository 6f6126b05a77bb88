add_library(rpcscope_serve STATIC
    call_counter.cpp
    exposition.cpp
    finding_watch.cpp
    flight/capture_store.cpp
    flight/capture_writer.cpp
    flight/flight_recorder.cpp
    flight/history.cpp
    flight/open_calls.cpp
    flight/standing_state.cpp
    http_reply.cpp
    http_server.cpp
    listener.cpp
    monitor.cpp)
target_link_libraries(rpcscope_serve PUBLIC rpcscope_output rpcscope_source PRIVATE fmt::fmt Threads::Threads)
target_compile_definitions(rpcscope_serve PRIVATE RPCSCOPE_VERSION="${PROJECT_VERSION}")
