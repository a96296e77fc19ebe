# One stand-in for each CUDA version, in lib/standin-12 and lib/standin-13, built from that version's headers.
set(nvidia ${VRAMSCOPE_CACHE}/nvidia/nvidia)
if(NOT EXISTS ${nvidia}/cuda_cupti/include)
    message(WARNING "No stand-in CUDA runtime, so its tests will skip. packaging/setup.sh fetches what it needs.")
    return()
endif()

# These define functions with simpler parameters than NVIDIA's headers declare, so they are in no batch.
set_source_files_properties(cublas.cpp no_ops.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

foreach(version 12 13)
    set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/standin-${version})
    add_library(standin_${version} SHARED activity.cpp cublas.cpp cupti.cpp driver.cpp machine.cpp no_ops.cpp nvml.cpp runtime_memory.cpp runtime_work.cpp)
    vramscope_batch(standin_${version})
    set_target_properties(standin_${version} PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})
    target_link_libraries(standin_${version} PRIVATE vramscope_job_options Threads::Threads ${CMAKE_DL_LIBS})
    if(version EQUAL 12)
        target_include_directories(standin_12 SYSTEM PUBLIC ${nvidia}/cuda_runtime/include ${nvidia}/cuda_cupti/include)
    endif()
    target_include_directories(standin_${version} SYSTEM PUBLIC ${nvidia}/cu13/include)
    add_custom_command(TARGET standin_${version} POST_BUILD
        COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${folder}/libnvidia-ml.so.1)

    add_executable(cuda_program_${version} cuda_program.cpp)
    set_target_properties(cuda_program_${version} PROPERTIES OUTPUT_NAME cuda_program RUNTIME_OUTPUT_DIRECTORY ${folder})
    target_link_libraries(cuda_program_${version} PRIVATE standin_${version} vramscope_job_options Threads::Threads)
endforeach()
