file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER sources EXCLUDE REGEX cli/main.cpp)
vramscope_portable_layer(cli SOURCES ${sources}
    USES vramscope_host vramscope_report
    PRIVATE vramscope_curses vramscope_resources CLI11::CLI11 nlohmann_json::nlohmann_json)
add_executable(vramscope cli/main.cpp)
target_link_libraries(vramscope PRIVATE vramscope_cli)
target_compile_definitions(vramscope PRIVATE VRAMSCOPE_VERSION="${PROJECT_VERSION}")
add_dependencies(vramscope agent vramscope-inject)
# In a build, `vramscope selftest` finds its driver where an installation has it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/vramscope)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/capture/selftest ${PROJECT_BINARY_DIR}/lib/vramscope/selftest SYMBOLIC)

if(VRAMSCOPE_GUI)
    add_executable(vramscope-gui gui/main.cpp ${PROJECT_SOURCE_DIR}/resources/icon/icon.qrc)
    set_target_properties(vramscope-gui PROPERTIES AUTORCC ON)
    target_link_libraries(vramscope-gui PRIVATE vramscope_ui)
    add_dependencies(vramscope-gui agent vramscope-inject)
endif()
