include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/afx)
set(installed afx afx-cli)
install(TARGETS afx EXPORT afxTargets)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(afx-cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS afx-cli)
install(FILES cli/afx_gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/afx)
# Where gdb looks by itself, for a library under /usr.
install(FILES cli/afx_gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/gdb/auto-load/usr/${CMAKE_INSTALL_LIBDIR}
        RENAME $<TARGET_FILE_NAME:afx>-gdb.py)
install(DIRECTORY include/afx TYPE INCLUDE)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(EXPORT afxTargets NAMESPACE afx:: DESTINATION ${package_dir})
if(AFX_HAS_MPI)
  list(APPEND installed afx-mpi)
  install(TARGETS afx-mpi EXPORT afxMpiTargets)
  install(EXPORT afxMpiTargets NAMESPACE afx:: DESTINATION ${package_dir})
endif()

# What `cmake --install` needs, without the tests and the examples.
add_custom_target(afx-installable)
add_dependencies(afx-installable ${installed})

write_basic_package_version_file(afxConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/afxConfig.cmake ${PROJECT_BINARY_DIR}/afxConfigVersion.cmake
        DESTINATION ${package_dir})

# Relative to the file itself, so that an installation can be moved.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/afx.pc.in afx.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/afx.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
