find_package(Qt6 REQUIRED COMPONENTS Test)

add_subdirectory(fuzz)
add_subdirectory(standin)

add_executable(vrs_dump support/vrs_dump.cpp)
target_link_libraries(vrs_dump PRIVATE vramscope_formats vramscope_analysis nlohmann_json::nlohmann_json)

add_executable(live_set_benchmark benchmark/live_set.cpp)
target_link_libraries(live_set_benchmark PRIVATE vramscope_formats vramscope_analysis)

add_executable(scale_benchmark benchmark/replay.cpp benchmark/scale.cpp)
target_link_libraries(scale_benchmark PRIVATE vramscope_ui)

vramscope_layer(test_support SOURCES support/sample_recording.cpp USES vramscope_host vramscope_exercise Qt6::Test)
target_compile_definitions(vramscope_test_support PUBLIC
    VRAMSCOPE_CACHE="${VRAMSCOPE_CACHE}" VRAMSCOPE_SOURCE="${PROJECT_SOURCE_DIR}")

file(GLOB core_tests CONFIGURE_DEPENDS core/*_test.cpp)
foreach(source ${core_tests} capture/ring_test.cpp)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES AUTOMOC ON)
    target_link_libraries(${name} PRIVATE vramscope_test_support)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

vramscope_layer(window_driver SOURCES ui/window_driver.cpp USES vramscope_test_support vramscope_ui)

# Tests run side by side, so each starts its search for a free display at a number of its own.
function(add_test_with_display name)
    get_property(earlier DIRECTORY PROPERTY TESTS)
    list(LENGTH earlier count)
    math(EXPR display "100 + 5 * ${count}")
    add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND xvfb-run --server-num=${display} --auto-servernum "--server-args=-screen 0 1600x1000x24" ${ARGN})
endfunction()

foreach(name files_test memory_views_test remote_test shell_test time_views_test window_test)
    add_executable(${name} ui/${name}.cpp)
    set_target_properties(${name} PROPERTIES AUTOMOC ON)
    target_link_libraries(${name} PRIVATE vramscope_window_driver)
    add_test_with_display(${name} $<TARGET_FILE:${name}>)
endforeach()

# Parts of the agent that need no job.
add_executable(cupti_parts_test capture/cupti_parts_test.cpp ${PROJECT_SOURCE_DIR}/capture/agent/cuda/clock_map.cpp)
set_target_properties(cupti_parts_test PROPERTIES AUTOMOC ON)
target_link_libraries(cupti_parts_test PRIVATE vramscope_options Qt6::Test)
add_test(NAME cupti_parts_test COMMAND cupti_parts_test)

# The end-to-end tests run real PyTorch in child processes.
function(add_end_to_end name)
    add_test_with_display(${name} ${VRAMSCOPE_CACHE}/venv/bin/python -m pytest ${ARGN})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "VRAMSCOPE_BUILD=${PROJECT_BINARY_DIR};VRAMSCOPE_CACHE=${VRAMSCOPE_CACHE}" LABELS e2e)
endfunction()

foreach(name blocked_jobs commands cuda_memory cupti diff elsewhere fragile_jobs gvisor harmless kernels launchers
        long_capture operators packages permissions python_api ranks report self_test selftest_command soak steps
        survival time windows workers wrote)
    add_end_to_end(e2e_${name} tests/e2e/test_${name}.py)
endforeach()
# One run, since these share the files that PyTorch writes.
set(file_tests bad_input convert logs snapshots traces)
list(TRANSFORM file_tests REPLACE .+ "tests/e2e/test_\\0.py")
add_end_to_end(e2e_files ${file_tests})
add_end_to_end(e2e_memory tests/e2e/test_findings.py tests/e2e/test_what_if.py)
add_test(NAME offsets COMMAND ${VRAMSCOPE_CACHE}/venv/bin/python ${CMAKE_CURRENT_SOURCE_DIR}/versions/run.py this --only offsets)
add_test(NAME old_pytorch COMMAND ${VRAMSCOPE_CACHE}/venv/bin/python ${CMAKE_CURRENT_SOURCE_DIR}/versions/run.py old --only core)
set_tests_properties(offsets old_pytorch PROPERTIES
    ENVIRONMENT "VRAMSCOPE_BUILD=${PROJECT_BINARY_DIR};VRAMSCOPE_CACHE=${VRAMSCOPE_CACHE}" LABELS versions)

# These plant delays, count on a recorder that keeps up, or fill the cores by themselves.
set_tests_properties(e2e_diff e2e_launchers e2e_ranks e2e_survival e2e_time window_test PROPERTIES RUN_SERIAL ON)
