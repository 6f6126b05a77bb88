add_executable(fast_client fast_client.cpp)
add_executable(fast_server fast_server.cpp)
add_executable(rpc_load rpc_load.cpp)
add_executable(system_call_loop system_call_loop.cpp)
