# All that the build knows about each processor. capture/processor has the same for the code.
if(NOT VRAMSCOPE_PROCESSOR)
    cmake_host_system_information(RESULT VRAMSCOPE_PROCESSOR QUERY OS_PLATFORM)
endif()

if(VRAMSCOPE_PROCESSOR STREQUAL x86_64)
    # Otherwise a prefetch for writing becomes one for reading. Processors that lack it pass over it.
    set(processor_tuning -mprfchw)
    # Each part of the toolchain for old systems has a folder, and a list in packaging/portable that fills it.
    set(portable_compiler ${VRAMSCOPE_CACHE}/portable)
    set(portable_compiler_list packages.txt)
    set(portable_libraries ${portable_compiler})
    set(portable_headers ${portable_compiler})
    set(portable_static_unpackers archive bz2 lzma zstd)
    # Its compiler is no newer than that of any system that we build on, so the release build can link its code.
    set(portable_serves_release ON)
elseif(VRAMSCOPE_PROCESSOR STREQUAL aarch64)
    # With these, the same file gives the same text and figures as on x86-64.
    set(processor_semantics -fsigned-char -ffp-contract=off $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
    set(portable_compiler ${VRAMSCOPE_CACHE}/portable-aarch64/compiler)
    set(portable_compiler_list aarch64/compiler.txt)
    set(portable_libraries ${VRAMSCOPE_CACHE}/portable-aarch64/libraries)
    set(portable_libraries_list aarch64/libraries.txt --platform linux-aarch64 --no-deps)
    set(portable_headers ${VRAMSCOPE_CACHE}/portable-aarch64/headers)
    set(portable_headers_list aarch64/headers.txt --platform linux-64 --no-deps)
    set(portable_static_unpackers archive bz2)
    set(portable_shared_unpackers liblzma.so.5 libzstd.so.1)
    set(portable_simdjson_asks_for_new_libstdcxx ON)
else()
    message(FATAL_ERROR "vramscope is for x86_64 and aarch64, and not for ${VRAMSCOPE_PROCESSOR}.")
endif()
set(portable_target ${VRAMSCOPE_PROCESSOR}-conda-linux-gnu)
set(portable_sysroot ${portable_compiler}/${portable_target}/sysroot)
