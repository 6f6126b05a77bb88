pkg_check_modules(liblzma REQUIRED IMPORTED_TARGET liblzma)

add_library(rpcscope_symbols STATIC
    address_space.cpp
    call_frames.cpp
    debug_files.cpp
    debuginfod.cpp
    display_name.cpp
    elf_file.cpp
    function_ranges.cpp
    mapping.cpp
    module_file.cpp
    module_store.cpp
    offline_symbols.cpp
    open_file.cpp
    stack_names.cpp
    symbol_table.cpp
    symbolizer.cpp
    unwinder.cpp)
target_link_libraries(rpcscope_symbols
    PUBLIC rpcscope_events
    PRIVATE PkgConfig::libdw PkgConfig::liblzma absl::flat_hash_map absl::hash fmt::fmt ${CMAKE_DL_LIBS})
