if(VRAMSCOPE_PORTABLE_BUILD)
    # Its layers are linked here, so what is compiled into them must be of the same version.
    foreach(folder share/cmake/nlohmann_json share/cmake/tsl-robin-map lib/cmake/fmt lib/cmake/simdjson)
        cmake_path(GET folder FILENAME package)
        set(${package}_DIR ${VRAMSCOPE_CACHE}/portable/${folder})
    endforeach()
endif()

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(simdjson REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(fmt 9 REQUIRED)
add_library(vramscope_fmt INTERFACE)
if(VRAMSCOPE_PORTABLE OR VRAMSCOPE_PORTABLE_BUILD)
    target_link_libraries(vramscope_fmt INTERFACE fmt::fmt-header-only)
    # GCC 12 reports false overflows inside it.
    target_compile_options(vramscope_fmt INTERFACE -Wno-array-bounds -Wno-stringop-overflow)
    get_target_property(simdjson simdjson::simdjson LOCATION)
    vramscope_carry(${simdjson} simdjson)
else()
    target_link_libraries(vramscope_fmt INTERFACE fmt::fmt) # This saves compiling it in each file.
endif()
if(VRAMSCOPE_PORTABLE)
    cmake_path(REPLACE_FILENAME SQLite3_LIBRARY libz.so.1 OUTPUT_VARIABLE zlib_for_sqlite)
    vramscope_carry(${SQLite3_LIBRARY} copy)
    vramscope_carry(${zlib_for_sqlite} copy)
elseif(VRAMSCOPE_PORTABLE_BUILD)
    # A program that was linked to the original would search the toolchain's folder for all its libraries.
    set_target_properties(simdjson::simdjson PROPERTIES IMPORTED_LOCATION_RELEASE ${simdjson})
endif()

# In every build, so that the linters find it.
add_library(vramscope_no_decryption STATIC EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/packaging/portable/no_decryption.cpp)
add_library(vramscope_unpackers INTERFACE)
if(VRAMSCOPE_PORTABLE)
    # As a shared library, libarchive would bring all that its other formats need.
    foreach(name archive bz2 lzma zstd)
        target_link_libraries(vramscope_unpackers INTERFACE ${VRAMSCOPE_CACHE}/portable/lib/lib${name}.a)
    endforeach()
    target_link_libraries(vramscope_unpackers INTERFACE vramscope_no_decryption ${ZLIB_LIBRARY})
    # Its package brings GNU libiconv, whose header would hide that of glibc.
    file(GLOB header ${VRAMSCOPE_CACHE}/portable/*/sysroot/usr/include/iconv.h)
    file(COPY ${header} DESTINATION ${PROJECT_BINARY_DIR}/glibc)
    target_include_directories(vramscope_unpackers INTERFACE ${PROJECT_BINARY_DIR}/glibc)
else()
    find_package(LibArchive REQUIRED)
    find_library(ZSTD_LIBRARY zstd REQUIRED)
    target_link_libraries(vramscope_unpackers INTERFACE LibArchive::LibArchive ${ZSTD_LIBRARY})
endif()

# Headers only. They get a folder of their own, so that the toolchain for old systems sees no others of this one.
find_path(PROTOZERO_DIR protozero/pbf_reader.hpp PATHS /usr/include /usr/local/include)
if(NOT PROTOZERO_DIR)
    message(FATAL_ERROR "protozero was not found. Run packaging/setup.sh, or install libprotozero-dev or protozero-devel.")
endif()
file(COPY ${PROTOZERO_DIR}/protozero DESTINATION ${PROJECT_BINARY_DIR}/include)
add_library(vramscope_protozero INTERFACE)
target_include_directories(vramscope_protozero SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/include)

if(VRAMSCOPE_GUI)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets PrintSupport)
    find_package(QCustomPlotQt6 REQUIRED)
endif()

# Headers only: CUPTI, NVML and the driver are looked up at run time.
add_library(vramscope_nvidia_headers INTERFACE)
foreach(header cuda.h cupti_activity.h nvml.h)
    string(MAKE_C_IDENTIFIER "NVIDIA_${header}_DIR" variable)
    find_path(${variable} ${header} PATHS ${VRAMSCOPE_CACHE}/nvidia/nvidia/cu13/include NO_DEFAULT_PATH)
    find_path(${variable} ${header}
        PATH_SUFFIXES nvidia/cu13/include # In the environment that pip builds in.
        PATHS /usr/local/cuda/include /usr/local/cuda/extras/CUPTI/include)
    if(NOT ${variable})
        message(FATAL_ERROR "${header} was not found. Run packaging/setup.sh, which fetches NVIDIA's headers.")
    endif()
    target_include_directories(vramscope_nvidia_headers SYSTEM INTERFACE ${${variable}})
endforeach()
