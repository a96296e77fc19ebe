add_subdirectory(agent)

add_executable(vramscope-inject
    injector/loader_thread.cpp
    injector/main.cpp
    injector/target_image.cpp
    injector/tracee.cpp)
target_link_libraries(vramscope-inject PRIVATE vramscope_base)

vramscope_layer(host
    SOURCES
        host/agent_feed.cpp
        host/agent_link.cpp
        host/agent_symbols.cpp
        host/attach.cpp
        host/child_process.cpp
        host/device_monitor.cpp
        host/doctor.cpp
        host/installation.cpp
        host/launch.cpp
        host/live_file.cpp
        host/nvml.cpp
        host/process_chooser.cpp
        host/process_lines.cpp
        host/processes.cpp
        host/ranks.cpp
        host/receiver.cpp
        host/record_decoder.cpp
        host/remote.cpp
        host/s3.cpp
        host/session.cpp
        host/step_limit.cpp
        host/windows/history.cpp
        host/windows/trigger_file.cpp
        host/windows/window_recorder.cpp
        host/windows/windowed_job.cpp
    USES vramscope_ingest vramscope_formats Threads::Threads
    PRIVATE vramscope_analysis vramscope_resources vramscope_nvidia_headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_dependencies(vramscope_host agent vramscope-inject)

# With this folder on PYTHONPATH, the package finds the programs beside it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python/vramscope ${PROJECT_BINARY_DIR}/python/vramscope SYMBOLIC)
