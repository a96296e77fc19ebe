add_subdirectory(agent)

add_executable(vramscope-inject
    injector/interrupted_call.cpp
    injector/loader_thread.cpp
    injector/main.cpp
    injector/short_transfer.cpp
    injector/target_image.cpp
    injector/thread_choice.cpp
    injector/thread_status.cpp
    injector/tracee.cpp
    processor/aarch64_code.cpp
    processor/aarch64_tracing.cpp
    processor/x86_64_code.cpp
    processor/x86_64_tracing.cpp)
target_link_libraries(vramscope-inject PRIVATE vramscope_base)
vramscope_batch(vramscope-inject)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS host/*.cpp)
vramscope_portable_layer(host SOURCES ${sources}
    USES vramscope_ingest vramscope_formats Threads::Threads
    PRIVATE vramscope_present vramscope_resources vramscope_nvidia_headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# With this folder on PYTHONPATH, the package finds the programs beside it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python/vramscope ${PROJECT_BINARY_DIR}/python/vramscope SYMBOLIC)
