add_subdirectory(agent)

add_executable(vramscope-inject
    injector/loader_thread.cpp
    injector/main.cpp
    injector/target_image.cpp
    injector/tracee.cpp)
target_link_libraries(vramscope-inject PRIVATE vramscope_base)

vramscope_layer(host
    SOURCES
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
        host/processes.cpp
        host/receiver.cpp
        host/record_decoder.cpp
        host/session.cpp
        host/step_limit.cpp
    USES vramscope_ingest vramscope_formats Threads::Threads
    PRIVATE vramscope_analysis vramscope_nvidia_headers ${CMAKE_DL_LIBS})
add_dependencies(vramscope_host vramscope_agent vramscope-inject)
