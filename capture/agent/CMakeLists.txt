add_library(vramscope_agent MODULE
    agent.cpp
    capture.cpp
    cpu_memory_hooks.cpp
    cuda_baseline.cpp
    cuda_driver.cpp
    cuda_memory_hooks.cpp
    cupti_api.cpp
    cupti_hooks.cpp
    cupti_records.cpp
    emitter.cpp
    heap_scan.cpp
    heap_walk.cpp
    library.cpp
    operator_hooks.cpp
    operator_inputs.cpp
    python_api.cpp
    python_check.cpp
    python_frames.cpp
    python_worker.cpp
    step_clock.cpp
    thread_clock.cpp
    thread_log.cpp)
set_target_properties(vramscope_agent PROPERTIES
    CXX_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION_RELEASE ON
    OUTPUT_NAME vramscope-agent LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(vramscope_agent PRIVATE
    vramscope_job_options vramscope_nvidia_headers tsl::robin_map Threads::Threads ${CMAKE_DL_LIBS})
# The job's libstdc++ may be older than ours. Its unwinder must be the only one, so libgcc stays shared.
target_link_options(vramscope_agent PRIVATE
    -static-libstdc++
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:--gc-sections,--no-undefined,-z,nodelete,-z,now)
