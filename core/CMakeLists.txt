# A layer is the source files in its folder, so a new file needs no line here.
function(vramscope_core_layer name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
    vramscope_portable_layer(${name} SOURCES ${sources} ${ARGN})
endfunction()

vramscope_core_layer(base USES tsl::robin_map vramscope_fmt Threads::Threads)
vramscope_core_layer(store USES vramscope_base)
vramscope_core_layer(torch USES vramscope_store PRIVATE vramscope_resources nlohmann_json::nlohmann_json)
vramscope_core_layer(ingest USES vramscope_torch)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS formats/*.cpp)
vramscope_portable_layer(format_code SOURCES ${sources}
    USES vramscope_ingest
    PRIVATE ZLIB::ZLIB nlohmann_json::nlohmann_json simdjson::simdjson SQLite::SQLite3 vramscope_protozero
        vramscope_unpackers)
# Importers register themselves and nothing refers to them, so the linker would leave them out.
add_library(vramscope_formats INTERFACE)
target_link_libraries(vramscope_formats INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,vramscope_format_code>")
# Its loops over byte planes are vectorised only at this level.
set_source_files_properties(formats/vrs/codec.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

vramscope_core_layer(analysis USES vramscope_torch PRIVATE vramscope_resources nlohmann_json::nlohmann_json)
vramscope_core_layer(present USES vramscope_analysis)
vramscope_core_layer(folder USES vramscope_present vramscope_formats)
vramscope_core_layer(report
    USES vramscope_folder
    PRIVATE vramscope_resources nlohmann_json::nlohmann_json SQLite::SQLite3)
