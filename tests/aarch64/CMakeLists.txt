# What the end-to-end tests need beside the product. Neither has Qt.
set(CMAKE_SHARED_LINKER_FLAGS "${CMAKE_EXE_LINKER_FLAGS}") # The job's libstdc++ is older than this compiler's.
add_subdirectory(../standin standin)
add_executable(vrs_dump ../support/vrs_dump.cpp)
target_link_libraries(vrs_dump PRIVATE vramscope_folder nlohmann_json::nlohmann_json)
set_target_properties(vrs_dump PROPERTIES INSTALL_RPATH $ORIGIN/../lib/vramscope BUILD_WITH_INSTALL_RPATH ON)
add_custom_target(test_helpers DEPENDS vrs_dump standin_12 standin_13 cuda_program_12 cuda_program_13)
