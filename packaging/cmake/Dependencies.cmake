include(CacheFolder)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(simdjson REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(fmt 9 REQUIRED)
# The portable programs carry {fmt} inside them. Elsewhere the shared library saves compiling it in each file.
add_library(vramscope_fmt INTERFACE)
target_link_libraries(vramscope_fmt INTERFACE $<IF:$<BOOL:${VRAMSCOPE_PORTABLE}>,fmt::fmt-header-only,fmt::fmt>)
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
