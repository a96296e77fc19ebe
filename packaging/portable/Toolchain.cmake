# Builds the Qt-free parts for glibc 2.28 and later, with conda-forge's compiler. Where that cannot be had, the
# system's is used, and what it builds needs this system's libraries.
include(${CMAKE_CURRENT_LIST_DIR}/../cmake/CacheFolder.cmake)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES VRAMSCOPE_CACHE)
set(toolchain ${VRAMSCOPE_CACHE}/portable)
execute_process(
    COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/conda_environment.sh ${toolchain} ${CMAKE_CURRENT_LIST_DIR}/packages.txt
    RESULT_VARIABLE status)
if(NOT status EQUAL 0)
    message(STATUS "No compiler from conda-forge, which needs micromamba, mamba or conda. Using the system's.")
    return()
endif()

set(VRAMSCOPE_PORTABLE ON)
set(VRAMSCOPE_BATCH_SIZE 0 CACHE STRING "Files in a batch")
set(CMAKE_CXX_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH ${toolchain} ${toolchain}/x86_64-conda-linux-gnu/sysroot)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(ZLIB_LIBRARY ${toolchain}/lib/libz.a)
# Without these specs, the compiler would write its own folder into every program's search path.
file(GLOB specs ${toolchain}/lib/gcc/*/*/builtin.specs)
set(CMAKE_MODULE_LINKER_FLAGS_INIT "-specs=${specs}")
# simdjson is a shared library and brings the system's libstdc++, which must not meet ours.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-specs=${specs} -static-libstdc++ -Wl,--exclude-libs,ALL,--enable-new-dtags")
