vramscope_layer(ui
    SOURCES
        dialogs/attach_dialog.cpp
        dialogs/file_dialogs.cpp
        dialogs/launch_dialog.cpp
        dialogs/progress_dialog.cpp
        dialogs/prompts.cpp
        panels/answer_tabs.cpp
        panels/box_canvas.cpp
        panels/details_panel.cpp
        panels/diff_panel.cpp
        panels/findings_panel.cpp
        panels/flame_panel.cpp
        panels/headline_bar.cpp
        panels/remembered_splitter.cpp
        panels/segment_panel.cpp
        panels/table_grid.cpp
        panels/table_model.cpp
        panels/table_panel.cpp
        panels/text_panel.cpp
        panels/what_if_panel.cpp
        plots/axis_tickers.cpp
        plots/block_layer.cpp
        plots/memory_curves.cpp
        plots/memory_markers.cpp
        plots/memory_plot.cpp
        plots/navigator.cpp
        plots/scale.cpp
        plots/step_strip.cpp
        plots/theme.cpp
        plots/timeline.cpp
        plots/timeline_layout.cpp
        plots/timeline_painter.cpp
        shell/appearance.cpp
        shell/commands.cpp
        shell/exports.cpp
        shell/main_toolbar.cpp
        shell/main_window.cpp
        shell/menus/actions.cpp
        shell/menus/edit_menu.cpp
        shell/menus/go_menu.cpp
        shell/menus/help_menu.cpp
        shell/menus/view_menu.cpp
        shell/preview_page.cpp
        shell/ranks_page.cpp
        shell/recording_page.cpp
        shell/search_box.cpp
        shell/start_page.cpp
        state/diagnosis_state.cpp
        state/document.cpp
        state/latest_job.cpp
        state/view_state.cpp
    USES vramscope_host vramscope_report Qt6::Widgets
    PRIVATE QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(vramscope_ui PROPERTIES AUTOMOC ON)
target_compile_definitions(vramscope_ui PRIVATE QCUSTOMPLOT_USE_LIBRARY VRAMSCOPE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(plots/memory_curves.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
