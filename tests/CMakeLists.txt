find_package(GTest REQUIRED)

# scripts/test builds the live tests' programs as they are shipped, and the unit tests under sanitizers.
add_custom_target(live_tests)
add_custom_target(unit_tests)

# add_unit_tests(LAYER SOURCE...): one test program for the library rpcscope_LAYER.
function(add_unit_tests layer)
    add_executable(${layer}_tests ${ARGN})
    target_link_libraries(${layer}_tests PRIVATE rpcscope_${layer} GTest::gmock_main)
    target_include_directories(${layer}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    # Optimising test bodies costs more build time than it saves.
    target_compile_options(${layer}_tests PRIVATE -O0)
    compile_by_folder(${layer}_tests)
    if(RPCSCOPE_SANITIZE)
        target_link_libraries(${layer}_tests PRIVATE sanitizer_support)
    endif()
    add_test(NAME ${layer} COMMAND ${layer}_tests)
endfunction()

# Adds to GROUP what the default build makes in FOLDER and below. Unit tests and fuzzers are not entered.
function(build_with group folder)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
        get_target_property(excluded ${target} EXCLUDE_FROM_ALL)
        if(NOT excluded)
            add_dependencies(${group} ${target})
        endif()
    endforeach()
    get_directory_property(below DIRECTORY ${folder} SUBDIRECTORIES)
    list(FILTER below EXCLUDE REGEX "/tests/(unit/[^/]+|fuzz)$")
    foreach(next IN LISTS below)
        build_with(${group} ${next})
    endforeach()
endfunction()
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL build_with live_tests ${PROJECT_SOURCE_DIR})

add_subdirectory(fixtures)
add_subdirectory(afs_client)
add_subdirectory(bench)

sanitize_folder()
add_library(sanitizer_support OBJECT EXCLUDE_FROM_ALL sanitize/support.cpp)
foreach(layer protocol symbols source correlate report output top serve check cli)
    add_subdirectory(unit/${layer})
    build_with(unit_tests unit/${layer})
endforeach()
add_subdirectory(fuzz)
