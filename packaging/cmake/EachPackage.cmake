# CPack runs this before each package. The tarball is all from the portable build, of which a release build makes
# only the agent.
if(CPACK_GENERATOR STREQUAL TGZ)
    execute_process(COMMAND ${CMAKE_COMMAND} --build ${CPACK_PORTABLE_BUILD} COMMAND_ERROR_IS_FATAL ANY)
    set(CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_PORTABLE_BUILD};vramscope;ALL;/")
endif()
