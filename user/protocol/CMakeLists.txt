add_library(rpcscope_protocol STATIC
    afs_request.cpp afs_services.cpp afs_statuses.cpp names.cpp nfs4_compound.cpp nfs4_operations.cpp oncrpc.cpp
    programs.cpp rx.cpp statuses.cpp)
target_link_libraries(rpcscope_protocol PUBLIC rpcscope_events)
