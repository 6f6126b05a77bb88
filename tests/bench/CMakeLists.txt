add_executable(rpc_load rpc_load.cpp)
add_executable(system_call_loop system_call_loop.cpp)
