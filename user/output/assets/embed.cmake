# cmake -DOUTPUT=assets.cpp -P embed.cmake: defines the strings that output/assets.h declares.
file(GLOB assets RELATIVE ${CMAKE_CURRENT_LIST_DIR} ${CMAKE_CURRENT_LIST_DIR}/*.css ${CMAKE_CURRENT_LIST_DIR}/*.js)
file(WRITE ${OUTPUT} "#include \"output/assets.h\"\n")
foreach(asset IN LISTS assets)
    file(READ ${CMAKE_CURRENT_LIST_DIR}/${asset} text)
    string(MAKE_C_IDENTIFIER ${asset} name)
    file(APPEND ${OUTPUT} "const std::string_view rpcscope::assets::${name} = R\"asset(\n${text})asset\";\n")
endforeach()
