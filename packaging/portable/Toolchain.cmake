# Builds the Qt-free parts for glibc 2.28 and later, with conda-forge's compiler. Where that cannot be had, the
# system's is used, and what it builds needs this system's libraries. VRAMSCOPE_PROCESSOR may name another processor.
include(${CMAKE_CURRENT_LIST_DIR}/../cmake/CacheFolder.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/../cmake/Processor.cmake)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES VRAMSCOPE_CACHE VRAMSCOPE_PROCESSOR)
set(status 0)
foreach(part compiler libraries headers)
    if(status EQUAL 0 AND portable_${part}_list)
        execute_process(RESULT_VARIABLE status COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/conda_environment.sh
            ${portable_${part}} ${CMAKE_CURRENT_LIST_DIR}/${portable_${part}_list})
    endif()
endforeach()

if(NOT VRAMSCOPE_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
    if(NOT status EQUAL 0)
        message(FATAL_ERROR "A build for ${VRAMSCOPE_PROCESSOR} needs conda-forge's compiler, and so micromamba, mamba or conda.")
    endif()
    set(CMAKE_SYSTEM_NAME Linux)
    set(CMAKE_SYSTEM_PROCESSOR ${VRAMSCOPE_PROCESSOR})
    find_program(VRAMSCOPE_EMULATOR NAMES qemu-${VRAMSCOPE_PROCESSOR} qemu-${VRAMSCOPE_PROCESSOR}-static)
    if(VRAMSCOPE_EMULATOR)
        file(GLOB libgcc ${portable_compiler}/lib/gcc/${portable_target}/*)
        set(CMAKE_CROSSCOMPILING_EMULATOR ${VRAMSCOPE_EMULATOR} -L ${portable_sysroot}
            -E LD_LIBRARY_PATH=${portable_sysroot}/lib64:${libgcc})
    endif()
elseif(NOT status EQUAL 0)
    message(STATUS "No compiler from conda-forge, which needs micromamba, mamba or conda. Using the system's.")
    return()
endif()

set(VRAMSCOPE_PORTABLE ON)
set(VRAMSCOPE_BATCH_SIZE 0 CACHE STRING "Files in a batch")
set(CMAKE_CXX_COMPILER ${portable_compiler}/bin/${portable_target}-g++)
set(CMAKE_FIND_ROOT_PATH ${portable_libraries} ${portable_headers} ${portable_sysroot})
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(ZLIB_LIBRARY ${portable_libraries}/lib/libz.a)
# Without these specs, the compiler would write its own folder into every program's search path.
file(GLOB specs ${portable_compiler}/lib/gcc/*/*/builtin.specs)
list(TRANSFORM specs PREPEND -specs=)
set(CMAKE_MODULE_LINKER_FLAGS_INIT "${specs}")
# simdjson is a shared library and brings the system's libstdc++, which must not meet ours.
set(CMAKE_EXE_LINKER_FLAGS_INIT "${specs} -static-libstdc++ -Wl,--exclude-libs,ALL,--enable-new-dtags")
