include(GNUInstallDirs)

set(manual ${CMAKE_CURRENT_BINARY_DIR}/rpcscope.1.gz)
add_custom_command(
    OUTPUT ${manual}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-manual $<TARGET_FILE:rpcscope> ${manual}
    DEPENDS rpcscope make-manual help-to-man.awk rpcscope.1.in
    VERBATIM)
add_custom_target(manual ALL DEPENDS ${manual})

install(TARGETS rpcscope COMPONENT dynamic)
install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT common)
install(FILES completion.sh RENAME rpcscope
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT common)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT common)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT common)

# The unit names the program by its whole path, and --prefix can change that as late as the installation.
set(unit_directory lib/systemd/system)
install(CODE "
    set(settings /etc/default)
    cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE root)
    cmake_path(APPEND root [[${CMAKE_INSTALL_BINDIR}]] rpcscope OUTPUT_VARIABLE program)
    configure_file([[${CMAKE_CURRENT_SOURCE_DIR}/rpcscope.service.in]]
                   [[${CMAKE_CURRENT_BINARY_DIR}/rpcscope.service]] @ONLY)" COMPONENT prefix)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rpcscope.service DESTINATION ${unit_directory} COMPONENT prefix)

# Only a package writes to /etc, because only dpkg and rpm keep what an operator has changed there.
function(package_service family settings)
    set(program /usr/${CMAKE_INSTALL_BINDIR}/rpcscope)
    configure_file(rpcscope.service.in ${family}/rpcscope.service @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${family}/rpcscope.service DESTINATION ${unit_directory}
            COMPONENT ${family} EXCLUDE_FROM_ALL)
    install(FILES settings RENAME rpcscope DESTINATION ${settings} COMPONENT ${family} EXCLUDE_FROM_ALL)
endfunction()
package_service(debian /etc/default)
package_service(redhat /etc/sysconfig)
add_subdirectory(static)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
foreach(component common dynamic debian)
    list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} rpcscope ${component} /)
endforeach()
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "rpcscope maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "rpcscope attaches to a running NFS-Ganesha or OpenAFS server with eBPF, and
says where the time of each call went. It needs Linux 5.10 or later with BTF.
Its service, which offers Prometheus metrics, is not enabled by installing it.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# It is loaded only for --debuginfod.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libdebuginfod1)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
configure_file(rpcscope.spec.in ${PROJECT_BINARY_DIR}/rpcscope.spec @ONLY)
include(CPack)
