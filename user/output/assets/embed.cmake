# cmake -DOUTPUT=assets.h -P embed.cmake: each file here becomes a string, as in assets::page_mustache.
file(GLOB assets RELATIVE ${CMAKE_CURRENT_LIST_DIR} ${CMAKE_CURRENT_LIST_DIR}/*)
list(FILTER assets INCLUDE REGEX "\\.(css|js|mustache)$")
file(WRITE ${OUTPUT} "#pragma once\n#include <string_view>\nnamespace rpcscope::output::assets {\n")
foreach(asset IN LISTS assets)
    file(READ ${CMAKE_CURRENT_LIST_DIR}/${asset} text)
    if(asset MATCHES "mustache$")
        # An indented line continues the one before, so that a template's layout puts no spaces in the page.
        string(REGEX REPLACE "\n +|\n$" "" text "${text}")
    endif()
    string(MAKE_C_IDENTIFIER ${asset} name)
    file(APPEND ${OUTPUT} "inline constexpr std::string_view ${name} = R\"asset(${text})asset\";\n")
endforeach()
file(APPEND ${OUTPUT} "}\n")
