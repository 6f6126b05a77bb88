add_library(rpcscope_events STATIC address.cpp)
target_include_directories(rpcscope_events PUBLIC ${PROJECT_SOURCE_DIR}/user ${PROJECT_SOURCE_DIR})
target_link_libraries(rpcscope_events PUBLIC absl::flat_hash_map)
