find_program(BPF_CLANG NAMES clang REQUIRED)
find_program(BPFTOOL NAMES bpftool HINTS /usr/sbin /sbin REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(native_architecture x86)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(native_architecture arm64)
else()
    message(FATAL_ERROR "rpcscope runs on x86-64 and arm64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

set(probes arrival framing futex output rx_runs scheduler socket_hooks stacks stalls system_call_hooks tasks
    unsealing wait_targets)

# Further arguments are compiler flags.
function(compile_probe architecture source object)
    list(TRANSFORM libbpf_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE include_flags)
    # Version 2 of the instruction set is what every supported kernel's verifier follows well.
    add_custom_command(
        OUTPUT ${object}
        COMMAND ${BPF_CLANG} -target bpf -mcpu=v2 -O2 -g -Wall -Wextra -Wno-unused-parameter ${ARGN}
                $<$<BOOL:${RPCSCOPE_WERROR}>:-Werror> -D__TARGET_ARCH_${architecture} ${include_flags}
                -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
                -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -MD -MF ${object}.d -c ${source} -o ${object}
        DEPENDS ${source}
        DEPFILE ${object}.d
        COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# Compiles the probes for one architecture and links them into OUTPUT.
function(link_probes architecture output)
    foreach(probe IN LISTS probes)
        set(object ${CMAKE_CURRENT_BINARY_DIR}/${probe}.${architecture}.o)
        compile_probe(${architecture} ${CMAKE_CURRENT_SOURCE_DIR}/${probe}.bpf.c ${object})
        list(APPEND objects ${object})
    endforeach()
    add_custom_command(OUTPUT ${output} COMMAND ${BPFTOOL} gen object ${output} ${objects} DEPENDS ${objects})
endfunction()

# The same for newer kernels (see kernel.h), as one unit: bpftool 7.1 cannot link two uses of a kernel function.
function(link_direct_probes architecture output)
    list(TRANSFORM probes REPLACE .+ "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0.bpf.c\"\n" OUTPUT_VARIABLE includes)
    list(JOIN includes "" includes)
    file(GENERATE OUTPUT ${output}.c CONTENT "${includes}")
    compile_probe(${architecture} ${output}.c ${output}.unit -DDIRECT_READS)
    add_custom_command(OUTPUT ${output} COMMAND ${BPFTOOL} gen object ${output} ${output}.unit DEPENDS ${output}.unit)
endfunction()

link_probes(${native_architecture} ${CMAKE_CURRENT_BINARY_DIR}/probes.o)
link_direct_probes(${native_architecture} ${CMAKE_CURRENT_BINARY_DIR}/direct_probes.o)
foreach(name probes direct_probes)
    add_custom_command(
        OUTPUT ${name}.skel.h
        COMMAND ${BPFTOOL} gen skeleton ${name}.o name ${name}_bpf > ${name}.skel.h.new
        COMMAND ${CMAKE_COMMAND} -E rename ${name}.skel.h.new ${name}.skel.h
        DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
endforeach()
add_custom_target(probe_skeleton DEPENDS probes.skel.h direct_probes.skel.h)

if(RPCSCOPE_TESTS)
    # Nothing runs the other architecture's probes, but they must at least compile and link.
    set(other_architecture x86 arm64)
    list(REMOVE_ITEM other_architecture ${native_architecture})
    set(other ${CMAKE_CURRENT_BINARY_DIR}/probes.${other_architecture})
    link_probes(${other_architecture} ${other}.o)
    link_direct_probes(${other_architecture} ${other}.direct.o)
    add_custom_target(other_probes ALL DEPENDS ${other}.o ${other}.direct.o)
endif()

add_library(rpcscope_probes INTERFACE)
add_dependencies(rpcscope_probes probe_skeleton)
target_include_directories(rpcscope_probes INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(rpcscope_probes SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rpcscope_probes INTERFACE PkgConfig::libbpf)
