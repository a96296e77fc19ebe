add_subdirectory(agent)

add_executable(vramscope-inject
    injector/interrupted_call.cpp
    injector/loader_thread.cpp
    injector/main.cpp
    injector/short_transfer.cpp
    injector/target_image.cpp
    injector/thread_choice.cpp
    injector/thread_status.cpp
    injector/tracee.cpp)
target_link_libraries(vramscope-inject PRIVATE vramscope_base)
vramscope_batch(vramscope-inject)

vramscope_layer(host
    SOURCES
        host/session/agent_feed.cpp
        host/session/agent_link.cpp
        host/decode/agent_symbols.cpp
        host/session/attach.cpp
        host/process/child_process.cpp
        host/session/device_monitor.cpp
        host/session/doctor.cpp
        host/process/installation.cpp
        host/session/launch.cpp
        host/session/live_file.cpp
        host/process/nvml.cpp
        host/session/peer.cpp
        host/session/process_chooser.cpp
        host/session/rank_questions.cpp
        host/process/process_lines.cpp
        host/process/processes.cpp
        host/process/ranks.cpp
        host/session/receiver.cpp
        host/decode/record_decoder.cpp
        host/remote/remote.cpp
        host/remote/s3.cpp
        host/session/session.cpp
        host/session/step_limit.cpp
        host/schedule/history.cpp
        host/schedule/trigger_file.cpp
        host/schedule/window_recorder.cpp
        host/schedule/windowed_job.cpp
    USES vramscope_ingest vramscope_formats Threads::Threads
    PRIVATE vramscope_analysis vramscope_resources vramscope_nvidia_headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_dependencies(vramscope_host agent vramscope-inject)

# With this folder on PYTHONPATH, the package finds the programs beside it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python/vramscope ${PROJECT_BINARY_DIR}/python/vramscope SYMBOLIC)
