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

add_unit_tests(symbols names_test.cpp partial_reads_test.cpp processes_test.cpp target.cpp unwind_test.cpp)
target_link_libraries(symbols_tests PRIVATE PkgConfig::libdw)
target_compile_definitions(symbols_tests PRIVATE FIXTURE_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")

add_blocked_program(blocked_program -Wl,--build-id)
# What older toolchains make: a fixed load address, no build id, and call frames in .debug_frame only.
add_blocked_program(blocked_plain -no-pie -Wl,--build-id=none)
target_compile_options(blocked_plain PRIVATE -fno-exceptions -fno-asynchronous-unwind-tables -fno-unwind-tables)

add_library(blocked_plugin MODULE plugin.cpp)
build_as_fixture(blocked_plugin)
