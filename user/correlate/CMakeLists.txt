add_library(rpcscope_correlate STATIC
    correlator.cpp
    merged_facts.cpp
    outbox.cpp
    rpc_endings.cpp
    rpc_table.cpp
    rpc_tracker.cpp
    rpc_workers.cpp
    rx_endings.cpp
    rx_tracker.cpp
    rx_windows.cpp
    rx_workers.cpp
    thread.cpp
    thread_charges.cpp
    thread_holders.cpp
    threads.cpp
    wait_rules.cpp)
target_link_libraries(rpcscope_correlate PUBLIC rpcscope_events absl::inlined_vector)
