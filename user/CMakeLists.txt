include(${PROJECT_SOURCE_DIR}/tests/sanitize/sanitize.cmake)
sanitize_folder(product)

# add_layer(NAME LOWER-LAYER...): the library rpcscope_NAME, from every source in the folder NAME.
#
# Its include path is a folder with nothing but a link to NAME, and likewise for the layers below it. So an
# include of any other layer's header is not found, and the build fails.
function(add_layer name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.cpp)
    list(REMOVE_ITEM sources cli/main.cpp)
    add_library(rpcscope_${name} STATIC ${sources})
    compile_by_folder(rpcscope_${name})
    share_headers(rpcscope_${name})

    set(include_path ${CMAKE_CURRENT_BINARY_DIR}/layers/${name})
    file(MAKE_DIRECTORY ${include_path})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${include_path}/${name} SYMBOLIC)
    target_include_directories(rpcscope_${name} PUBLIC ${include_path})
    list(TRANSFORM ARGN PREPEND rpcscope_ OUTPUT_VARIABLE lower_layers)
    target_link_libraries(rpcscope_${name} PUBLIC ${lower_layers})
endfunction()

add_layer(base)
add_layer(events base)
add_layer(protocol events)
add_layer(symbols events)
add_layer(source protocol symbols)
add_layer(correlate events)
add_layer(report correlate protocol)
add_layer(output report)
add_layer(session source output)
add_layer(top session)
add_layer(serve session)
add_layer(check session)
add_layer(cli top serve check)
foreach(layer base protocol correlate report)
    optimise_under_sanitizers(rpcscope_${layer})
endforeach()

target_link_libraries(rpcscope_base
    PUBLIC absl::flat_hash_map absl::inlined_vector absl::strings fmt::fmt Threads::Threads
    PRIVATE PkgConfig::libutf8proc)
target_include_directories(rpcscope_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
# The probes and the decoders must agree on what an Rx packet looks like.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/layers/protocol/bpf)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/bpf/recognise.h ${CMAKE_CURRENT_BINARY_DIR}/layers/protocol/bpf/recognise.h
     SYMBOLIC)
target_link_libraries(rpcscope_symbols
    PUBLIC PkgConfig::libdw PRIVATE PkgConfig::capstone PkgConfig::liblzma ${CMAKE_DL_LIBS})
# No other layer sees the probes' records.
target_link_libraries(rpcscope_source
    PRIVATE rpcscope_probes PkgConfig::libarchive ZLIB::ZLIB PkgConfig::libzstd)
target_link_libraries(rpcscope_output PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(rpcscope_output SYSTEM PRIVATE ${MUSTACHE_INCLUDE_DIR})
target_link_libraries(rpcscope_serve PRIVATE Boost::headers)
target_link_libraries(rpcscope_cli PRIVATE CLI11::CLI11)
foreach(layer serve cli)
    target_compile_definitions(rpcscope_${layer} PRIVATE RPCSCOPE_VERSION="${PROJECT_VERSION}")
endforeach()

file(GLOB assets CONFIGURE_DEPENDS output/assets/*)
add_custom_command(OUTPUT assets/assets.h
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets/assets.h -P ${CMAKE_CURRENT_SOURCE_DIR}/output/assets/embed.cmake
    DEPENDS ${assets})
add_custom_target(embedded_assets DEPENDS assets/assets.h)
add_dependencies(rpcscope_output embedded_assets)
target_include_directories(rpcscope_output SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets)

add_executable(rpcscope cli/main.cpp)
target_link_libraries(rpcscope PRIVATE rpcscope_cli)
set_target_properties(rpcscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
