# What `cmake --install` and the Debian package hold, besides the modules' libraries.
include(CMakePackageConfigHelpers)

add_custom_command(OUTPUT sourcefit.1 COMMAND sourcefit reference --man > sourcefit.1 DEPENDS sourcefit)
add_custom_target(man_page ALL DEPENDS sourcefit.1)

install(TARGETS sourcefit sourcefit-engine)
install(FILES ${PROJECT_BINARY_DIR}/sourcefit.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY include/sourcefit TYPE INCLUDE)
install(DIRECTORY problems meshes DESTINATION ${CMAKE_INSTALL_DATADIR}/sourcefit OPTIONAL)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md LICENSE NOTICE.md TYPE DOC)
install(FILES NOTICE.md TYPE DOC RENAME copyright)
install(CODE "set(program \"$<TARGET_FILE:sourcefit-engine>\")
              set(destination \"${CMAKE_INSTALL_DOCDIR}/notices\")
              include(\"${CMAKE_CURRENT_LIST_DIR}/InstallNotices.cmake\")")

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sourcefit)
write_basic_package_version_file(sourcefitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT sourcefitTargets NAMESPACE sourcefit:: DESTINATION ${config_folder})
install(FILES cmake/sourcefitConfig.cmake ${PROJECT_BINARY_DIR}/sourcefitConfigVersion.cmake
        DESTINATION ${config_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The sourcefit project")
set(CPACK_PACKAGE_DESCRIPTION "Recovers f in -div(a grad u) + c u = f from noisy readings of u. Needs AVX2.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libgdal32)  # loaded on demand, so dpkg-shlibdeps does not see it
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3-numpy)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin, paraview")
set(CPACK_SOURCEFIT_ARCH ${SOURCEFIT_ARCH})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PortableOnly.cmake)
include(CPack)
