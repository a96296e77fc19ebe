# These files are compiled in, because the command line has no Qt and so no resource system.
file(READ report/page.html PAGE)
foreach(part style.css format.js plots.js tables.js findings.js plan.js recording.js main.js)
    file(READ report/${part} text)
    string(REPLACE "{{${part}}}" "${text}" PAGE "${PAGE}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.html report/${part})
endforeach()
file(READ peak_rates.json PEAK_RATES)
file(READ frameworks.json FRAMEWORKS)
file(READ s3_client.py S3_CLIENT)
file(READ vramscope.1.in MAN_PAGE)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    frameworks.json peak_rates.json s3_client.py vramscope.1.in)
configure_file(embedded.cpp.in embedded.cpp @ONLY)
vramscope_layer(resources SOURCES ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)

# Where an installation has it, relative to the programs.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/vramscope)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sample ${PROJECT_BINARY_DIR}/share/vramscope/sample SYMBOLIC)
