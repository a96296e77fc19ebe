# The report's parts are compiled in, because the command line has no Qt and so no resource system.
file(READ report/page.html PAGE)
foreach(part style.css format.js plots.js tables.js findings.js main.js)
    file(READ report/${part} text)
    string(REPLACE "{{${part}}}" "${text}" PAGE "${PAGE}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.html report/${part})
endforeach()
configure_file(report_page.cpp.in report_page.cpp @ONLY)
vramscope_layer(report_page SOURCES ${CMAKE_CURRENT_BINARY_DIR}/report_page.cpp)
