# The build that holds the unit tests and the fuzzers under ASan and UBSan.
option(RPCSCOPE_SANITIZE "Build with ASan, UBSan and libFuzzer's coverage; needs clang" OFF)
if(RPCSCOPE_SANITIZE AND NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "RPCSCOPE_SANITIZE needs clang: use a new folder and -DCMAKE_CXX_COMPILER=clang++")
endif()

# Applies to the targets that this folder and those below it go on to define. The common library headers are
# compiled once, in the target NAME_headers, for share_headers().
function(sanitize_folder name)
    if(NOT RPCSCOPE_SANITIZE)
        return()
    endif()
    set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    add_compile_options(-O0 -gline-tables-only -pthread -fno-pie -fno-omit-frame-pointer
        -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
        -fsanitize-address-use-after-return=never -fsanitize-ignorelist=${here}/checked_by_callers.txt
        -fsanitize-coverage-ignorelist=${here}/no_coverage.txt)
    # ASan alone misses an index that leaves an array but stays inside its object.
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    # Clang 14's ASan can crash at start-up where a recent kernel places a position-independent program.
    add_link_options(-fsanitize=address,undefined -no-pie -fuse-ld=lld)

    file(CONFIGURE OUTPUT ${name}_headers.cpp CONTENT "")
    add_library(${name}_headers OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}_headers.cpp)
    target_link_libraries(${name}_headers PRIVATE absl::flat_hash_map fmt::fmt)
    target_precompile_headers(${name}_headers PRIVATE
        <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <optional> <set> <span> <sstream>
        <string> <thread> <variant> <vector> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
        <absl/container/inlined_vector.h> <fmt/format.h>)
    set(shared_headers ${name}_headers PARENT_SCOPE)
endfunction()

function(share_headers target)
    if(RPCSCOPE_SANITIZE)
        target_precompile_headers(${target} REUSE_FROM ${shared_headers})
    endif()
endfunction()

# For a layer that tests run by the hundred thousand calls. Elsewhere optimising costs more than it saves.
function(optimise_under_sanitizers target)
    if(RPCSCOPE_SANITIZE)
        target_compile_options(${target} PRIVATE -O1)
        # The shared headers are compiled without optimisation.
        set_target_properties(${target} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
    endif()
endfunction()

# The same for some of a layer's folders. compile_by_folder() has made one unit of each.
function(optimise_folders_under_sanitizers target)
    if(NOT RPCSCOPE_SANITIZE)
        return()
    endif()
    foreach(folder IN LISTS ARGN)
        set_source_files_properties(
            ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_all_${folder}_cxx.cxx
            PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
    endforeach()
endfunction()
