set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-Og -g")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # The base directory lets checkouts in different folders share the cache.
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# For code that is loaded into a job, which has no sanitizer runtime.
add_library(vramscope_job_options INTERFACE)
target_include_directories(vramscope_job_options INTERFACE ${PROJECT_SOURCE_DIR})
# GCC 12 reports false -Wrestrict overlaps inside std::string.
target_compile_options(vramscope_job_options INTERFACE
    -Wall -Wextra -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> ${processor_semantics})

add_library(vramscope_options INTERFACE)
target_link_libraries(vramscope_options INTERFACE vramscope_job_options)
# Otherwise GCC inlines no function that another library could replace.
target_compile_options(vramscope_options INTERFACE
    $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition> ${processor_tuning})
if(VRAMSCOPE_SANITIZERS)
    target_compile_options(vramscope_options INTERFACE
        -fsanitize=${VRAMSCOPE_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_definitions(vramscope_options INTERFACE VRAMSCOPE_SANITIZED)
    target_link_options(vramscope_options INTERFACE -fsanitize=${VRAMSCOPE_SANITIZERS})
endif()

# Most of a file's compile time goes to headers, so a target's files are compiled in batches. The debug build
# compiles each by itself, which finds a missing include.
if(CMAKE_BUILD_TYPE STREQUAL Release OR VRAMSCOPE_SANITIZERS)
    set(VRAMSCOPE_BATCHES ON)
endif()
set(VRAMSCOPE_BATCH_SIZE 32 CACHE STRING "Files in a batch; 0, for a whole target, suits a build that is made once")

function(vramscope_batch target)
    if(VRAMSCOPE_BATCHES)
        set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${VRAMSCOPE_BATCH_SIZE})
    endif()
endfunction()

# vramscope_layer(NAME SOURCES ... [USES ...] [PRIVATE ...]) defines the static library vramscope_NAME.
function(vramscope_layer name)
    cmake_parse_arguments(LAYER "" "" "SOURCES;USES;PRIVATE" ${ARGN})
    add_library(vramscope_${name} STATIC ${LAYER_SOURCES})
    target_link_libraries(vramscope_${name} PUBLIC vramscope_options ${LAYER_USES} PRIVATE ${LAYER_PRIVATE})
    vramscope_batch(vramscope_${name})
endfunction()
