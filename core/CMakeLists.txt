vramscope_layer(base SOURCES base/file.cpp base/text.cpp)

vramscope_layer(store SOURCES store/pyramid.cpp store/recording.cpp store/store.cpp USES vramscope_base)

vramscope_layer(ingest
    SOURCES
        ingest/call_tracker.cpp
        ingest/crop.cpp
        ingest/gpu_linker.cpp
        ingest/memory_ledger.cpp
        ingest/module_slices.cpp
        ingest/phase_detector.cpp
        ingest/recording_builder.cpp
        ingest/segment_set.cpp
        ingest/step_detector.cpp
        ingest/symbols.cpp
    USES vramscope_store)

vramscope_layer(formats
    SOURCES
        formats/open.cpp
        formats/vrs/codec.cpp
        formats/vrs/metadata_json.cpp
        formats/vrs/reader.cpp
        formats/vrs/writer.cpp
    USES vramscope_store
    PRIVATE ZLIB::ZLIB nlohmann_json::nlohmann_json)

vramscope_layer(analysis
    SOURCES
        analysis/axis.cpp
        analysis/details.cpp
        analysis/gpu_activity.cpp
        analysis/labels.cpp
        analysis/module_totals.cpp
        analysis/operator_totals.cpp
        analysis/overview.cpp
        analysis/samplers.cpp
        analysis/steps.cpp
        analysis/tables.cpp
    USES vramscope_store)

vramscope_layer(report
    SOURCES report/html.cpp report/summary_json.cpp report/summary_text.cpp
    USES vramscope_analysis
    PRIVATE vramscope_report_page nlohmann_json::nlohmann_json)
