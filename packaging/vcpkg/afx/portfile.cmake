# An overlay port, which builds the checkout that it lies in.
cmake_path(SET source NORMALIZE "${CURRENT_PORT_DIR}/../../..")

# vcpkg has no LAPACKE, and the libraries that afx loads at run time must be shared ones.
message(STATUS "afx takes OpenBLAS, LAPACKE, FFTW and, on ARM, SLEEF from the system")
vcpkg_check_linkage(ONLY_DYNAMIC_LIBRARY)

vcpkg_check_features(OUT_FEATURE_OPTIONS options FEATURES cuda AFX_CUDA)
set(tools -DCMAKE_INSTALL_BINDIR=tools/afx) # Among the plain OPTIONS, vcpkg would override it.
vcpkg_cmake_configure(SOURCE_PATH "${source}" OPTIONS ${options} -DCMAKE_UNITY_BUILD=ON -DAFX_MPI=OFF
  -DAFX_BUILD_TESTS=OFF -DAFX_BUILD_EXAMPLES=OFF -DAFX_BUILD_BENCHMARKS=OFF
  OPTIONS_RELEASE ${tools} OPTIONS_DEBUG ${tools})
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH lib/cmake/afx)
vcpkg_fixup_pkgconfig()

file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/debug/include" "${CURRENT_PACKAGES_DIR}/debug/share"
     "${CURRENT_PACKAGES_DIR}/debug/tools")
vcpkg_install_copyright(FILE_LIST "${source}/LICENSE")
