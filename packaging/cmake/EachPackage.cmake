# CPack runs this before each package. The tarball is all from the portable build.
if(CPACK_GENERATOR STREQUAL TGZ AND CPACK_PORTABLE_BUILD)
    set(CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_PORTABLE_BUILD};vramscope;ALL;/")
endif()
