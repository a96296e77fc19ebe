# One layout for the .deb, the tarball and the wheel. The programs find the rest relative to themselves.
if(POLICY CMP0177)
    cmake_policy(SET CMP0177 NEW) # A destination may start with "./".
endif()
if(SKBUILD)
    set(programs ${SKBUILD_SCRIPTS_DIR})
    set(prefix ${SKBUILD_DATA_DIR})
    if(VRAMSCOPE_PORTABLE) # packaging/wheel_backend.py tags the wheel with this.
        file(WRITE ${PROJECT_BINARY_DIR}/platform.txt manylinux_2_28_${VRAMSCOPE_PROCESSOR})
        install(FILES ${PROJECT_BINARY_DIR}/platform.txt DESTINATION ${SKBUILD_METADATA_DIR})
    endif()
else()
    set(programs bin)
    set(prefix .)
    install(DIRECTORY capture/python/vramscope DESTINATION lib/vramscope/python PATTERN __pycache__ EXCLUDE)
    install(DIRECTORY docs examples DESTINATION share/doc/vramscope PATTERN __pycache__ EXCLUDE)
    file(READ LICENSE licence)
    file(READ packaging/THIRD_PARTY others)
    if(VRAMSCOPE_GUI) # Debian has one copy of this licence for all its packages.
        string(REGEX REPLACE " +Apache License\n +Version 2.0, January 2004.*(   Copyright [0-9-]+ The simdjson authors)"
            "On Debian, the licence's text is in /usr/share/common-licenses/Apache-2.0.\n\n\\1" others "${others}")
    endif()
    file(WRITE ${PROJECT_BINARY_DIR}/copyright "${licence}\n${others}")
    install(FILES README.md ${PROJECT_BINARY_DIR}/copyright DESTINATION share/doc/vramscope)
endif()

install(TARGETS vramscope vramscope-inject DESTINATION ${programs})
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libvramscope-agent.so DESTINATION ${prefix}/lib/vramscope)
install(DIRECTORY capture/selftest DESTINATION ${prefix}/lib/vramscope PATTERN __pycache__ EXCLUDE)
if(VRAMSCOPE_GUI)
    set(window vramscope-gui)
endif()
get_property(carried GLOBAL PROPERTY VRAMSCOPE_CARRIED_LIBRARIES)
if(carried)
    install(FILES ${carried} DESTINATION ${prefix}/lib/vramscope)
    # Unlike LD_LIBRARY_PATH, this does not pass on to a launched job.
    set(search_path $ORIGIN/../lib/vramscope)
    if(SKBUILD)
        list(APPEND search_path $ORIGIN/../data/lib/vramscope) # Its place inside the wheel, where auditwheel looks.
    endif()
    set_target_properties(vramscope vramscope-inject ${window} PROPERTIES
        INSTALL_RPATH "${search_path}" BUILD_WITH_INSTALL_RPATH ON)
endif()

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "There will be no man page, since the program that writes it needs qemu-user to run here")
else()
    set(manual ${PROJECT_BINARY_DIR}/vramscope.1)
    add_custom_command(OUTPUT ${manual}.gz DEPENDS vramscope
        COMMAND vramscope --man-page > ${manual}
        COMMAND gzip --best --no-name --force ${manual})
    add_custom_target(man_page ALL DEPENDS ${manual}.gz)
    install(FILES ${manual}.gz DESTINATION ${prefix}/share/man/man1)
    install(FILES ${manual}.gz DESTINATION ${prefix}/share/man/man1 RENAME vramscope-inject.1.gz)
endif()
install(FILES packaging/completion/vramscope.bash DESTINATION ${prefix}/share/bash-completion/completions RENAME vramscope)
install(FILES packaging/completion/vramscope.zsh DESTINATION ${prefix}/share/zsh/vendor-completions RENAME _vramscope)

if(VRAMSCOPE_GUI)
    install(TARGETS vramscope-gui DESTINATION bin)
    # Debian wants every library stripped, and CMake strips only its own targets.
    install(CODE "set(strip \"${CMAKE_STRIP}\")")
    install(CODE [[
        if(CMAKE_INSTALL_DO_STRIP)
            file(GLOB libraries "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/vramscope/*.so*")
            execute_process(COMMAND ${strip} --strip-unneeded ${libraries} COMMAND_ERROR_IS_FATAL ANY)
        endif()]])
    install(FILES ${manual}.gz DESTINATION share/man/man1 RENAME vramscope-gui.1.gz)
    install(DIRECTORY resources/sample DESTINATION share/vramscope PATTERN __pycache__ EXCLUDE)
    install(FILES packaging/desktop/vramscope.desktop DESTINATION share/applications)
    install(FILES packaging/desktop/org.vramscope.vramscope.metainfo.xml DESTINATION share/metainfo)
    install(FILES packaging/desktop/mime.xml DESTINATION share/mime/packages RENAME vramscope.xml)
    install(FILES resources/icon/vramscope.svg DESTINATION share/icons/hicolor/scalable/apps)
    install(FILES resources/icon/vramscope.png DESTINATION share/icons/hicolor/128x128/apps)
endif()
if(VRAMSCOPE_GUI OR (VRAMSCOPE_PORTABLE AND NOT SKBUILD))
    include(Packages)
endif()
