include(${PROJECT_SOURCE_DIR}/tests/sanitize/sanitize.cmake)
sanitize_folder()
add_shared_headers(library_headers)

# One library per layer. Data flows from source to output, and dependencies point the other way.
foreach(layer events protocol symbols source correlate report output top serve check cli)
    add_subdirectory(${layer})
    use_shared_headers(rpcscope_${layer} library_headers)
    # GCC shares none between targets whose flags differ.
    if(NOT RPCSCOPE_SANITIZE AND NOT layer STREQUAL events)
        target_precompile_headers(rpcscope_${layer} PRIVATE ${common_headers})
    endif()
endforeach()
if(NOT RPCSCOPE_SANITIZE)
    target_precompile_headers(rpcscope PRIVATE ${common_headers})
endif()
