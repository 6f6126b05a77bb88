include(${PROJECT_SOURCE_DIR}/tests/sanitize/sanitize.cmake)
sanitize_folder()

# One library per layer. Data flows from source to output, and dependencies point the other way.
foreach(layer events protocol symbols source correlate report output top serve check cli)
    add_subdirectory(${layer})
    compile_by_folder(rpcscope_${layer})
endforeach()
compile_by_folder(rpcscope)
