# What `cmake --install` and `cpack -G DEB` lay out. The directories are fixed, because the programs
# find each other by relative paths.
install(TARGETS syclink syclinkd DESTINATION bin)
install(TARGETS syclink-observe syclink-stub getenv-hook exec-hook DESTINATION libexec/syclink)
if(SYCLINK_ENGINE)
    install(TARGETS syclink-engine DESTINATION libexec/syclink)
endif()
install(DIRECTORY ${PROJECT_BINARY_DIR}/libexec/syclink/shims
    ${PROJECT_BINARY_DIR}/libexec/syclink/aot-shims ${PROJECT_BINARY_DIR}/libexec/syclink/compilers
    DESTINATION libexec/syclink)

if(SYSTEMD_FOUND)
    foreach(kind user system)
        install(FILES systemd/${kind}/syclink.socket DESTINATION lib/systemd/${kind})
    endforeach()
    install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME syclink.conf)
    install(CODE "set(units \"${PROJECT_SOURCE_DIR}/systemd\")")
    install(SCRIPT cmake/InstallUnits.cmake)
endif()

foreach(page syclink.1 syclinkd.8)
    string(REGEX REPLACE ".*\\." "" section ${page})
    add_custom_command(OUTPUT ${page}
        COMMAND ${PROJECT_SOURCE_DIR}/packaging/make-man-page
            ${PROJECT_SOURCE_DIR}/packaging/${page}.in ${PROJECT_BINARY_DIR}/bin ${page}
        DEPENDS syclink syclinkd packaging/make-man-page packaging/${page}.in VERBATIM)
    install(FILES ${PROJECT_BINARY_DIR}/${page} DESTINATION share/man/man${section})
endforeach()
add_custom_target(man_pages ALL DEPENDS syclink.1 syclinkd.8)
install(FILES README.md CONTRIBUTING.md DESTINATION share/doc/syclink)
install(DIRECTORY docs examples DESTINATION share/doc/syclink)

install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME syclink)
# Debian's zsh looks only in the first under /usr, and other builds only in the second.
foreach(folder vendor-completions site-functions)
    install(FILES packaging/completion.zsh DESTINATION share/zsh/${folder} RENAME _syclink)
endforeach()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(syclinkConfigVersion.cmake COMPATIBILITY AnyNewerVersion
    ARCH_INDEPENDENT)
install(FILES packaging/syclinkConfig.cmake ${PROJECT_BINARY_DIR}/syclinkConfigVersion.cmake
    DESTINATION lib/cmake/syclink)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The syclink developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "caching link server for SYCL device code")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Makes the link step of a SYCL program cost only what has changed,
as a launcher for Intel's DPC++ or in place of clang-sycl-linker.

Its programs contain the GNU C library (LGPL-2.1+), libunistring (LGPL-3+ or GPL-2+),
protobuf-c and xxHash (BSD-2-clause), LLVM (Apache-2.0 with LLVM exceptions), SPIRV-Tools (Apache-2.0),
and libstdc++ and libgcc (GPL-3+ with the GCC runtime library exception).")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Newer options are numbers, not symbols, so dpkg cannot see that we use them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 (>= 7.87.0)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-22, intel-opencl-icd, libclc-22, lld-22")
# So that the units name /usr, and not the directory in which the package is put together.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
include(CPack)
