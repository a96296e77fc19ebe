# What `cpack --preset release` writes to build/release/packages: the .deb, and the tarball for cluster nodes.
set(CPACK_GENERATOR DEB)
if(VRAMSCOPE_PORTABLE_BUILD)
    list(APPEND CPACK_GENERATOR TGZ)
else()
    message(STATUS "CPack will write no tarball, which needs a release build and the toolchain of packaging/setup.sh")
endif()
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME vramscope-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_PACKAGE_CONTACT "The vramscope project <maintainers@vramscope.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler for the GPU memory and kernels of PyTorch jobs")
set(CPACK_STRIP_FILES ON)
set(CPACK_PORTABLE_BUILD ${VRAMSCOPE_PORTABLE_BUILD})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/EachPackage.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Attaches to a running, unmodified job and shows its memory, operators and
kernels live. Opens PyTorch's snapshots and traces, and says why memory ran
out, which line leaks, and where a step's time goes.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "qt6-qpa-plugins, qt6-gtk-platformtheme, fonts-dejavu-core")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openssh-client, pkexec, python3-boto3, qt6-wayland")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
