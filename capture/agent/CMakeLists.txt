add_library(vramscope_agent MODULE
    agent.cpp
    capture.cpp
    control.cpp
    forks.cpp
    cuda/clock_map.cpp
    cuda/cuda_calls.cpp
    cuda/cupti_api.cpp
    cuda/cupti_buffers.cpp
    cuda/cupti_records.cpp
    cuda/cupti_session.cpp
    cuda/driver.cpp
    cuda/kernel_source.cpp
    cuda/kineto.cpp
    cuda/library_memory.cpp
    cuda/nvtx.cpp
    cuda/raw_buffers.cpp
    python/api.cpp
    python/check.cpp
    python/frames.cpp
    python/heap_walk.cpp
    python/object_graph.cpp
    python/places.cpp
    python/thread_names.cpp
    python/turn.cpp
    python/type_plans.cpp
    python/untracked_objects.cpp
    python/worker.cpp
    runtime/costs.cpp
    runtime/emitter.cpp
    runtime/exit_watch.cpp
    runtime/graph_buffer.cpp
    runtime/library.cpp
    runtime/sampler.cpp
    runtime/step_clock.cpp
    runtime/thread_clock.cpp
    runtime/thread_log.cpp
    runtime/young_blocks.cpp
    torch/allocator_lock.cpp
    torch/callback_lock.cpp
    torch/census.cpp
    torch/collective_log.cpp
    torch/cpu_baseline.cpp
    torch/cpu_memory_hooks.cpp
    torch/cuda_baseline.cpp
    torch/cuda_memory_hooks.cpp
    torch/data_flow.cpp
    torch/heap_scan.cpp
    torch/interludes.cpp
    torch/line_origins.cpp
    torch/memory_source.cpp
    torch/module_names.cpp
    torch/native_allocator.cpp
    torch/native_classes.cpp
    torch/operator_hooks.cpp
    torch/operator_inputs.cpp
    torch/operator_source.cpp
    torch/optimizer_identity.cpp
    torch/state_source.cpp
    torch/tensor_graph.cpp
    torch/torch_types.cpp)
vramscope_batch(vramscope_agent)
set_target_properties(vramscope_agent PROPERTIES
    CXX_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION_RELEASE ON
    OUTPUT_NAME vramscope-agent LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(vramscope_agent PRIVATE
    vramscope_job_options vramscope_nvidia_headers tsl::robin_map Threads::Threads ${CMAKE_DL_LIBS})
# A child that is forked while a thread initialises a local static would wait for its guard for ever.
target_compile_options(vramscope_agent PRIVATE -fno-threadsafe-statics)
# The job's libstdc++ may be older than ours. Its unwinder must be the only one, so libgcc stays shared.
target_link_options(vramscope_agent PRIVATE
    -static-libstdc++
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:--gc-sections,--no-undefined,-z,nodelete,-z,now)
