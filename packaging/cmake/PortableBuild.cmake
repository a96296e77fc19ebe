# A release's agent, tarball and wheel must run on an old glibc, so they come from a second build with that
# toolchain. The release build links that build's Qt-free layers too, so that nothing is compiled twice.
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT CMAKE_TOOLCHAIN_FILE AND portable_serves_release
        AND EXISTS ${portable_compiler}/installed.txt)
    set(VRAMSCOPE_PORTABLE_BUILD ${PROJECT_BINARY_DIR}/portable)
endif()

# Like vramscope_layer, for a layer that the portable build also has.
function(vramscope_portable_layer name)
    if(NOT VRAMSCOPE_PORTABLE_BUILD)
        vramscope_layer(${name} ${ARGN})
        return()
    endif()
    vramscope_layer(${name}_for_linters ${ARGN})
    set_target_properties(vramscope_${name}_for_linters PROPERTIES EXCLUDE_FROM_ALL ON)

    cmake_parse_arguments(LAYER "" "" "SOURCES;USES;PRIVATE" ${ARGN})
    list(TRANSFORM LAYER_PRIVATE REPLACE .+ "$<LINK_ONLY:\\0>")
    file(RELATIVE_PATH folder ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR})
    set(library ${VRAMSCOPE_PORTABLE_BUILD}/${folder}/libvramscope_${name}.a)
    add_library(vramscope_${name} STATIC IMPORTED GLOBAL)
    set_target_properties(vramscope_${name} PROPERTIES IMPORTED_LOCATION ${library} SYSTEM OFF)
    target_link_libraries(vramscope_${name} INTERFACE vramscope_options ${LAYER_USES} ${LAYER_PRIVATE})
    set_property(GLOBAL APPEND PROPERTY VRAMSCOPE_PORTABLE_LIBRARIES ${library})
endfunction()

# Defines the target `agent`, and the build that makes the layers above. It comes after all of them.
function(vramscope_add_portable_build)
    if(NOT VRAMSCOPE_PORTABLE_BUILD)
        add_custom_target(agent DEPENDS vramscope_agent)
        return()
    endif()
    get_property(libraries GLOBAL PROPERTY VRAMSCOPE_PORTABLE_LIBRARIES)
    include(ExternalProject)
    ExternalProject_Add(agent
        SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${VRAMSCOPE_PORTABLE_BUILD}
        CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/packaging/portable/Toolchain.cmake --log-level=WARNING
            -DCMAKE_BUILD_TYPE=Release -DVRAMSCOPE_GUI=OFF -DVRAMSCOPE_CACHE=${VRAMSCOPE_CACHE}
        BUILD_ALWAYS ON BUILD_BYPRODUCTS ${libraries} USES_TERMINAL_BUILD ON
        INSTALL_COMMAND ${CMAKE_COMMAND} -E copy_if_different
            ${VRAMSCOPE_PORTABLE_BUILD}/lib/libvramscope-agent.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
    set_target_properties(vramscope_agent PROPERTIES EXCLUDE_FROM_ALL ON) # It stays for the linters.
endfunction()

# Copies a library of the toolchain to where the programs carry it, and sets `result` to the copy.
function(vramscope_carry library result)
    file(REAL_PATH ${library} library)
    execute_process(COMMAND ${CMAKE_OBJDUMP} --private-headers ${library} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX REPLACE ".*SONAME +([^\n]+).*" "\\1" name "${headers}")
    set(copy ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/vramscope/${name})
    configure_file(${library} ${copy} COPYONLY)
    set_property(GLOBAL APPEND PROPERTY VRAMSCOPE_CARRIED_LIBRARIES ${copy})
    set(${result} ${copy} PARENT_SCOPE)
endfunction()
