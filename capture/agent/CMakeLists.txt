add_library(vramscope_agent MODULE
    agent.cpp
    capture.cpp
    control.cpp
    forks.cpp
    cuda/clock_map.cpp
    cuda/cupti_api.cpp
    cuda/cupti_buffers.cpp
    cuda/cupti_records.cpp
    cuda/cupti_session.cpp
    cuda/driver.cpp
    cuda/kernel_source.cpp
    cuda/kineto.cpp
    cuda/raw_buffers.cpp
    python/api.cpp
    python/check.cpp
    python/frames.cpp
    python/heap_walk.cpp
    python/places.cpp
    python/turn.cpp
    python/worker.cpp
    runtime/emitter.cpp
    runtime/exit_watch.cpp
    runtime/library.cpp
    runtime/step_clock.cpp
    runtime/thread_clock.cpp
    runtime/thread_log.cpp
    torch/allocator_lock.cpp
    torch/callback_lock.cpp
    torch/cpu_baseline.cpp
    torch/cpu_memory_hooks.cpp
    torch/cuda_baseline.cpp
    torch/cuda_memory_hooks.cpp
    torch/heap_scan.cpp
    torch/memory_source.cpp
    torch/module_names.cpp
    torch/native_allocator.cpp
    torch/operator_hooks.cpp
    torch/operator_inputs.cpp
    torch/operator_source.cpp
    torch/state_source.cpp)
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

# A release's agent must load in jobs on an old glibc, so it comes from a second build with that toolchain.
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT CMAKE_TOOLCHAIN_FILE AND EXISTS ${VRAMSCOPE_CACHE}/portable/installed.txt)
    set(folder ${PROJECT_BINARY_DIR}/portable)
    include(ExternalProject)
    ExternalProject_Add(portable_agent
        SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${folder} BUILD_ALWAYS ON
        CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/packaging/portable/Toolchain.cmake --log-level=WARNING
            -DCMAKE_BUILD_TYPE=Release -DVRAMSCOPE_GUI=OFF -DVRAMSCOPE_CACHE=${VRAMSCOPE_CACHE}
        BUILD_COMMAND ${CMAKE_COMMAND} --build ${folder} --target vramscope_agent --parallel 2
        INSTALL_COMMAND ${CMAKE_COMMAND} -E copy_if_different
            ${folder}/lib/libvramscope-agent.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libvramscope-agent.so)
    set_target_properties(vramscope_agent PROPERTIES EXCLUDE_FROM_ALL ON) # It stays for the linters.
    add_custom_target(agent DEPENDS portable_agent)
else()
    add_custom_target(agent DEPENDS vramscope_agent)
endif()
