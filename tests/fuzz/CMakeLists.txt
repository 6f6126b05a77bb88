set(fuzzers framer oncrpc nfs4 rx capture recording report)
if(NOT RPCSCOPE_SANITIZE)
    # Other builds define the targets only so that scripts/lint finds their files.
    set(only_on_request EXCLUDE_FROM_ALL)
endif()

add_library(fuzz_support STATIC ${only_on_request} analyse.cpp decode.cpp)
target_link_libraries(fuzz_support PUBLIC rpcscope_session)
target_include_directories(fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR})

add_executable(write_seeds ${only_on_request} seeds/captures.cpp seeds/main.cpp seeds/messages.cpp seeds/traces.cpp)
target_link_libraries(write_seeds PRIVATE fuzz_support GTest::gmock)
compile_by_folder(write_seeds)

add_custom_target(fuzzers DEPENDS write_seeds)
foreach(name IN LISTS fuzzers)
    add_executable(${name}_fuzzer ${only_on_request} ${name}_fuzzer.cpp)
    target_link_libraries(${name}_fuzzer PRIVATE fuzz_support sanitizer_support)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name}_fuzzer)
endforeach()
target_sources(recording_fuzzer PRIVATE event_mutator.cpp)
