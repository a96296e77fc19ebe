file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
vramscope_layer(ui SOURCES ${sources}
    USES vramscope_host vramscope_report Qt6::Widgets
    PRIVATE QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(vramscope_ui PROPERTIES AUTOMOC ON)
target_compile_definitions(vramscope_ui PRIVATE QCUSTOMPLOT_USE_LIBRARY VRAMSCOPE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(plots/memory_curves.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
