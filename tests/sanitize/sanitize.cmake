# The build that holds the unit tests and the fuzzers under ASan and UBSan. Its options favour build time.
option(RPCSCOPE_SANITIZE "Build with ASan, UBSan and libFuzzer's coverage; needs clang" OFF)
if(RPCSCOPE_SANITIZE AND NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "RPCSCOPE_SANITIZE needs clang: use a new folder and -DCMAKE_CXX_COMPILER=clang++")
endif()

# Applies to the targets that this folder and those below it go on to define.
function(sanitize_folder)
    if(NOT RPCSCOPE_SANITIZE)
        return()
    endif()
    add_compile_options(-O0 -gline-tables-only -pthread -fno-pie -fsanitize=address,undefined,fuzzer-no-link
        -fno-sanitize-recover=all -fsanitize-address-use-after-return=never
        -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/no_coverage.txt)
    # ASan alone misses an index that leaves an array but stays inside its object.
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    # Clang 14's ASan can crash at start-up where a recent kernel places a position-independent program.
    add_link_options(-fsanitize=address,undefined -no-pie)
endfunction()
