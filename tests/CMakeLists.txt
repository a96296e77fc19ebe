add_subdirectory(standin)

add_executable(vrs_dump support/vrs_dump.cpp)
target_link_libraries(vrs_dump PRIVATE vramscope_formats vramscope_analysis nlohmann_json::nlohmann_json)
