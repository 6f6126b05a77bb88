# Built as distributions build servers, except that calls in tail position keep their frames.
set(fixture_options -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls)

function(build_as_fixture target)
    # Whatever the tests themselves are built with, sanitizers are left out.
    get_directory_property(warnings DIRECTORY ${PROJECT_SOURCE_DIR} COMPILE_OPTIONS)
    set_target_properties(${target} PROPERTIES COMPILE_OPTIONS "${warnings};${fixture_options}" LINK_OPTIONS "")
    add_dependencies(symbols_tests ${target})
endfunction()

function(add_blocked_program name)
    add_executable(${name} blocked_program.cpp)
    build_as_fixture(${name})
    target_link_options(${name} PRIVATE -pthread ${ARGN})
    target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
    add_custom_command(TARGET ${name} POST_BUILD
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-variants.sh $<TARGET_FILE:${name}>)
endfunction()

add_unit_tests(symbols
    inference_test.cpp limits_test.cpp names_test.cpp partial_reads_test.cpp processes_test.cpp survey.cpp
    target.cpp unwind_test.cpp)
target_link_libraries(symbols_tests PRIVATE PkgConfig::libdw)
find_library(NTIRPC_LIBRARY ntirpc REQUIRED)
target_compile_definitions(symbols_tests
    PRIVATE FIXTURE_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}" SOURCE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}"
            NTIRPC_LIBRARY="${NTIRPC_LIBRARY}")

add_blocked_program(blocked_program -Wl,--build-id)
# What older toolchains make: a fixed load address, no build id, and call frames in .debug_frame only.
add_blocked_program(blocked_plain -no-pie -Wl,--build-id=none)
target_compile_options(blocked_plain PRIVATE -fno-exceptions -fno-asynchronous-unwind-tables -fno-unwind-tables)

add_library(blocked_plugin MODULE plugin.cpp)
build_as_fixture(blocked_plugin)

# add_logging_program(NAME COMPILER FLAG...): NAME and NAME.stripped. They are read and never run, so they need
# no C library, and clang builds them for either processor.
function(add_logging_program name compiler)
    set(sources ${CMAKE_CURRENT_SOURCE_DIR}/logging_program.c ${CMAKE_CURRENT_SOURCE_DIR}/logging_library.c)
    add_custom_command(OUTPUT ${name} ${name}.stripped
        COMMAND ${compiler} ${ARGN} -ffreestanding -nostdlib -fasynchronous-unwind-tables -Wl,--eh-frame-hdr
                ${sources} -o ${name}
        COMMAND llvm-strip ${name} -o ${name}.stripped
        DEPENDS ${sources} logging_library.h)
    add_custom_target(${name}_files DEPENDS ${name} ${name}.stripped)
    add_dependencies(symbols_tests ${name}_files)
endfunction()

add_logging_program(logging_x86_64 ${BPF_CLANG} --target=x86_64-linux-gnu -fuse-ld=lld -O2 -fPIE -static-pie)
add_logging_program(logging_arm64 ${BPF_CLANG} --target=aarch64-linux-gnu -fuse-ld=lld -O2 -fPIE -static-pie)
add_logging_program(logging_fixed_address gcc -O2 -fno-pie -static)
# The linter checks only what a target compiles.
add_library(logging_sources OBJECT EXCLUDE_FROM_ALL logging_library.c logging_program.c)
target_compile_options(logging_sources PRIVATE -ffreestanding)

add_executable(name_survey EXCLUDE_FROM_ALL survey.cpp survey_main.cpp)
target_link_libraries(name_survey PRIVATE rpcscope_symbols)
target_include_directories(name_survey PRIVATE ${PROJECT_SOURCE_DIR}/tests)
