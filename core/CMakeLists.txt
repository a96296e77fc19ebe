vramscope_layer(base
    SOURCES
        base/file.cpp
        base/pages.cpp
        base/text.cpp
    USES tsl::robin_map)

vramscope_layer(store
    SOURCES
        store/alloc_conf.cpp
        store/allocator_settings.cpp
        store/block_ends.cpp
        store/budget.cpp
        store/inputs.cpp
        store/lane_view.cpp
        store/memory_state.cpp
        store/pyramid.cpp
        store/recording.cpp
        store/segment_set.cpp
        store/shelf.cpp
        store/store.cpp
    USES vramscope_base)

vramscope_layer(ingest
    SOURCES
        ingest/call_tracker.cpp
        ingest/crop.cpp
        ingest/gpu_linker.cpp
        ingest/memory_ledger.cpp
        ingest/merge.cpp
        ingest/module_slices.cpp
        ingest/occupancy.cpp
        ingest/phase_detector.cpp
        ingest/preview.cpp
        ingest/recording_builder.cpp
        ingest/stack_phases.cpp
        ingest/step_detector.cpp
        ingest/symbols.cpp
    USES vramscope_store)

vramscope_layer(formats
    SOURCES
        formats/bytes/input.cpp
        formats/bytes/output.cpp
        formats/bytes/read_ahead.cpp
        formats/bytes/sources.cpp
        formats/join.cpp
        formats/json/repair.cpp
        formats/json/repairs.cpp
        formats/json/scalars.cpp
        formats/json/value_end.cpp
        formats/logs/csv_rows.cpp
        formats/logs/graph_csv.cpp
        formats/logs/memory_timeline.cpp
        formats/logs/memory_tracker.cpp
        formats/logs/operator_log.cpp
        formats/open.cpp
        formats/pickle/document.cpp
        formats/pickle/parser.cpp
        formats/pickle/writer.cpp
        formats/rank_files.cpp
        formats/recognise.cpp
        formats/save.cpp
        formats/snapshot/block_sizes.cpp
        formats/snapshot/decoder.cpp
        formats/snapshot/export.cpp
        formats/snapshot/history.cpp
        formats/snapshot/import.cpp
        formats/snapshot/rewind.cpp
        formats/trace/call_replay.cpp
        formats/trace/event_decoder.cpp
        formats/trace/event_reader.cpp
        formats/trace/export.cpp
        formats/trace/flows.cpp
        formats/trace/import.cpp
        formats/trace/input_arguments.cpp
        formats/trace/python_stacks.cpp
        formats/trace/reader.cpp
        formats/trace/times.cpp
        formats/vrs/chunk_loader.cpp
        formats/vrs/codec.cpp
        formats/vrs/file_archive.cpp
        formats/vrs/metadata_json.cpp
        formats/vrs/reader.cpp
        formats/vrs/salvage.cpp
        formats/vrs/writer.cpp
    USES vramscope_ingest
    PRIVATE ZLIB::ZLIB nlohmann_json::nlohmann_json simdjson::simdjson Threads::Threads)

vramscope_layer(analysis
    SOURCES
        analysis/allocator/advice.cpp
        analysis/allocator/model.cpp
        analysis/allocator/what_if.cpp
        analysis/allocator/workload.cpp
        analysis/arrows.cpp
        analysis/axis.cpp
        analysis/call_log.cpp
        analysis/call_tables.cpp
        analysis/compare/alignment.cpp
        analysis/compare/diff.cpp
        analysis/compare/profile.cpp
        analysis/compare/ranks.cpp
        analysis/details.cpp
        analysis/details_links.cpp
        analysis/findings/diagnosis.cpp
        analysis/findings/examination.cpp
        analysis/findings/leaks.cpp
        analysis/findings/oom.cpp
        analysis/findings/pressure.cpp
        analysis/findings/rounds.cpp
        analysis/findings/slowness.cpp
        analysis/flops/formulas.cpp
        analysis/flops/peak_rates.cpp
        analysis/flops/utilisation.cpp
        analysis/gpu_activity.cpp
        analysis/highlight.cpp
        analysis/labels.cpp
        analysis/memory/block_picture.cpp
        analysis/memory/categories.cpp
        analysis/memory/flame.cpp
        analysis/memory/holders.cpp
        analysis/memory/memory_tables.cpp
        analysis/memory/moments.cpp
        analysis/memory/segment_map.cpp
        analysis/memory/site_finder.cpp
        analysis/module_totals.cpp
        analysis/operator_totals.cpp
        analysis/overview.cpp
        analysis/search.cpp
        analysis/sites.cpp
        analysis/source_lines.cpp
        analysis/steps.cpp
        analysis/table.cpp
        analysis/tables.cpp
        analysis/time/cpu_waits.cpp
        analysis/time/gpu_time.cpp
        analysis/time/idle_gaps.cpp
        analysis/time/step_times.cpp
        analysis/time/time_tables.cpp
        analysis/why_missing.cpp
    USES vramscope_store
    PRIVATE vramscope_resources nlohmann_json::nlohmann_json)

vramscope_layer(report
    SOURCES
        report/calls_json.cpp
        report/csv.cpp
        report/diagnosis_json.cpp
        report/diagnosis_text.cpp
        report/diff_report.cpp
        report/folder.cpp
        report/folder_report.cpp
        report/html.cpp
        report/html_comparison.cpp
        report/html_findings.cpp
        report/html_page.cpp
        report/summary_json.cpp
        report/summary_text.cpp
        report/text_grid.cpp
    USES vramscope_analysis vramscope_formats
    PRIVATE vramscope_resources nlohmann_json::nlohmann_json)

# Its loops over byte planes are vectorised only at this level.
set_source_files_properties(formats/vrs/codec.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
