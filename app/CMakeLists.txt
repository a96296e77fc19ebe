add_executable(vramscope
    cli/capture/commands.cpp
    cli/capture/destination.cpp
    cli/capture/files.cpp
    cli/capture/rank_paths.cpp
    cli/capture/request.cpp
    cli/capture/signals.cpp
    cli/capture/whole.cpp
    cli/capture/window_writer.cpp
    cli/capture/windows.cpp
    cli/completion.cpp
    cli/console.cpp
    cli/diff_command.cpp
    cli/doctor_command.cpp
    cli/file_commands.cpp
    cli/main.cpp
    cli/man_page.cpp
    cli/memory_commands.cpp
    cli/progress_line.cpp
    cli/selftest_command.cpp
    cli/usage.cpp
    cli/window_commands.cpp)
target_link_libraries(vramscope PRIVATE
    vramscope_host vramscope_report vramscope_resources CLI11::CLI11 nlohmann_json::nlohmann_json)
vramscope_batch(vramscope)
target_compile_definitions(vramscope PRIVATE VRAMSCOPE_VERSION="${PROJECT_VERSION}")
# In a build, `vramscope selftest` finds its driver where an installation has it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/vramscope)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/capture/selftest ${PROJECT_BINARY_DIR}/lib/vramscope/selftest SYMBOLIC)

if(VRAMSCOPE_GUI)
    add_executable(vramscope-gui gui/main.cpp ${PROJECT_SOURCE_DIR}/resources/icon/icon.qrc)
    set_target_properties(vramscope-gui PROPERTIES AUTORCC ON)
    target_link_libraries(vramscope-gui PRIVATE vramscope_ui)
endif()
