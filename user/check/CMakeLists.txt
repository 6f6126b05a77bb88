add_library(rpcscope_check STATIC
    check_json.cpp
    check_text.cpp
    examine.cpp
    machine_checks.cpp
    machine_facts.cpp
    target_checks.cpp
    target_facts.cpp)
target_link_libraries(rpcscope_check
    PUBLIC rpcscope_output rpcscope_source
    PRIVATE absl::flat_hash_map absl::strings fmt::fmt PkgConfig::libdw)
