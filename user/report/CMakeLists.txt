add_library(rpcscope_report STATIC
    blocked_calls.cpp
    call_delays.cpp
    call_filter.cpp
    call_timeline.cpp
    comparison.cpp
    concurrency_table.cpp
    delay_table.cpp
    describer.cpp
    figures.cpp
    filters.cpp
    findings/evidence.cpp
    findings/findings.cpp
    findings/hangs.cpp
    findings/network.cpp
    findings/phrases.cpp
    findings/queues.cpp
    findings/waits.cpp
    flame_table.cpp
    flame_tree.cpp
    frames.cpp
    heat_map.cpp
    histogram.cpp
    in_flight_sweep.cpp
    lock_table.cpp
    longest_calls.cpp
    object_table.cpp
    peer_table.cpp
    procedure_table.cpp
    profile_table.cpp
    records.cpp
    report_builder.cpp
    typical_calls.cpp
    units.cpp
    worker_watch.cpp)
target_link_libraries(rpcscope_report
    PUBLIC rpcscope_correlate absl::flat_hash_map
    PRIVATE rpcscope_protocol absl::strings fmt::fmt)
