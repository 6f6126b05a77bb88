# The self-contained program: a second link of the same objects, with every library inside. docs/install.md
# says what that changes.

# The archives that stand for the libraries in the top CMakeLists.txt, and for what those need in turn.
set(archives archive bpf bz2 capstone dw elf lz4 lzma utf8proc z zstd)

cmake_path(GET absl_DIR PARENT_PATH cmake_folder)
file(GLOB abseil ${cmake_folder}/../libabsl_*.a)

get_directory_property(layers DIRECTORY ${PROJECT_SOURCE_DIR}/user BUILDSYSTEM_TARGETS)
list(FILTER layers INCLUDE REGEX ^rpcscope_)
# As files, because a target would bring its shared libraries along.
list(TRANSFORM layers REPLACE .+ $<TARGET_FILE:\\0>)

add_executable(static_program EXCLUDE_FROM_ALL
    $<TARGET_OBJECTS:rpcscope> elfutils_search.c fmt_library.cpp no_loading.cpp)
add_dependencies(static_program rpcscope)
set_target_properties(static_program PROPERTIES
    OUTPUT_NAME rpcscope RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/static)
target_include_directories(static_program PRIVATE ${PROJECT_SOURCE_DIR}/user)
target_link_libraries(static_program PRIVATE ${layers} ${archives} ${abseil})

# lld takes archives in any order.
set(inputs ${CMAKE_CURRENT_BINARY_DIR}/inputs.tsv)
target_link_options(static_program PRIVATE -static-pie -fuse-ld=lld
    LINKER:--strip-all,--gc-sections,--build-id=sha1,-z,now,--wrap=dlopen,--wrap=__libc_dlopen_mode
    LINKER:--why-extract=${inputs})

set(notices ${PROJECT_BINARY_DIR}/static/NOTICES)
add_custom_command(
    OUTPUT ${notices}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-notices ${inputs} ${notices}
    DEPENDS static_program make-notices
    VERBATIM)
add_custom_target(self_contained DEPENDS ${notices})

install(TARGETS static_program COMPONENT redhat EXCLUDE_FROM_ALL)
install(FILES ${notices} DESTINATION ${CMAKE_INSTALL_DATADIR}/licenses/rpcscope
        COMPONENT redhat EXCLUDE_FROM_ALL)
