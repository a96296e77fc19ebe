find_package(Qt6 REQUIRED COMPONENTS Test)
include(support/QtTests.cmake)

add_subdirectory(standin)

add_executable(vrs_dump support/vrs_dump.cpp)
target_link_libraries(vrs_dump PRIVATE vramscope_folder nlohmann_json::nlohmann_json)

add_executable(live_set_benchmark benchmark/live_set.cpp)
target_link_libraries(live_set_benchmark PRIVATE vramscope_folder)

# The agent's clock map and sampler need no job, so they are tested here as well.
vramscope_layer(agent_parts SOURCES
    ${PROJECT_SOURCE_DIR}/capture/agent/cuda/clock_map.cpp ${PROJECT_SOURCE_DIR}/capture/agent/runtime/sampler.cpp)

vramscope_layer(tape SOURCES benchmark/tape.cpp USES vramscope_host)

add_executable(scale_benchmark benchmark/replay.cpp benchmark/scale.cpp)
target_link_libraries(scale_benchmark PRIVATE vramscope_tape vramscope_ui)

add_executable(week_benchmark benchmark/week.cpp)
target_link_libraries(week_benchmark PRIVATE vramscope_tape vramscope_agent_parts)

add_executable(plan_view_benchmark benchmark/plan_view.cpp)
target_link_libraries(plan_view_benchmark PRIVATE vramscope_ui)

# The rest is the tests' own code. Optimising it further would take longer than it saves.
add_compile_options($<$<CONFIG:Release>:-O1>)

add_subdirectory(fuzz)

vramscope_layer(test_support SOURCES support/sample_recording.cpp support/scripted_job.cpp
    USES vramscope_host vramscope_exercise Qt6::Test)
target_compile_definitions(vramscope_test_support PUBLIC
    VRAMSCOPE_CACHE="${VRAMSCOPE_CACHE}" VRAMSCOPE_SOURCE="${PROJECT_SOURCE_DIR}")

file(GLOB sources CONFIGURE_DEPENDS core/*_test.cpp capture/*_test.cpp)
add_qt_tests(unit_tests SOURCES ${sources} USES vramscope_test_support vramscope_agent_parts)
foreach(name ${unit_tests})
    add_test(NAME ${name} COMMAND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
    set_tests_properties(${name} PROPERTIES LABELS unit)
endforeach()

add_compile_options($<$<CONFIG:Release>:-O0>) # The window's tests have no loops of weight.
vramscope_layer(window_driver SOURCES ui/window_driver.cpp USES vramscope_test_support vramscope_ui)
add_dependencies(vramscope_window_driver vramscope)

# Tests run side by side, so each starts its search for a free display at a number of its own.
# Without -noreset, Xvfb drops a client that connects just as the last other one leaves.
function(add_test_with_display name)
    get_property(earlier DIRECTORY PROPERTY TESTS)
    list(LENGTH earlier count)
    math(EXPR display "100 + 5 * ${count}")
    add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND xvfb-run --server-num=${display} --auto-servernum
            "--server-args=-screen 0 1600x1000x24 -noreset" ${ARGN})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS ui/*_test.cpp)
add_qt_tests(ui_tests SOURCES ${sources} USES vramscope_window_driver)
foreach(name ${ui_tests})
    add_test_with_display(${name} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/e2e/quick_start)
endforeach()

# The end-to-end tests run real PyTorch in child processes.
function(add_end_to_end name)
    add_test_with_display(${name} ${VRAMSCOPE_CACHE}/venv/bin/python -m pytest ${ARGN})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "VRAMSCOPE_BUILD=${PROJECT_BINARY_DIR};VRAMSCOPE_CACHE=${VRAMSCOPE_CACHE}" LABELS e2e)
endfunction()

# One run for each of these groups, whose files share a job or what it writes.
set(group_files archives bad_input convert dialects logs nsight pftrace snapshots traces unread)
set(group_memory findings gpu_owners oom_text what_if)
set(group_owners census owners)
file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} e2e/test_*.py)
list(TRANSFORM names REPLACE "e2e/test_(.+)\\.py" "\\1")
foreach(group files memory owners)
    list(REMOVE_ITEM names ${group_${group}})
    list(TRANSFORM group_${group} REPLACE .+ "tests/e2e/test_\\0.py")
    add_end_to_end(e2e_${group} ${group_${group}})
endforeach()
foreach(name ${names})
    add_end_to_end(e2e_${name} tests/e2e/test_${name}.py)
endforeach()
add_test(NAME offsets COMMAND ${VRAMSCOPE_CACHE}/venv/bin/python ${CMAKE_CURRENT_SOURCE_DIR}/versions/run.py this --only offsets)
add_test(NAME old_pytorch COMMAND ${VRAMSCOPE_CACHE}/venv/bin/python ${CMAKE_CURRENT_SOURCE_DIR}/versions/run.py old --only core)
set_tests_properties(offsets old_pytorch PROPERTIES
    ENVIRONMENT "VRAMSCOPE_BUILD=${PROJECT_BINARY_DIR};VRAMSCOPE_CACHE=${VRAMSCOPE_CACHE}" LABELS versions)

# These plant delays, count on a recorder that keeps up, or fill the cores by themselves.
set(alone e2e_diff e2e_launchers e2e_ranks e2e_survival e2e_time window_test)
set_tests_properties(${alone} PROPERTIES RUN_SERIAL ON)
set_property(TEST ${alone} APPEND PROPERTY LABELS alone)
# The longest start first, so that the cores end together.
set_tests_properties(e2e_packages PROPERTIES COST 300)
set_tests_properties(e2e_commands e2e_elsewhere e2e_fragile_jobs e2e_harmless e2e_owners e2e_python_api e2e_self_test
    e2e_selftest_command e2e_soak e2e_steps e2e_windows e2e_workers old_pytorch PROPERTIES COST 100)
