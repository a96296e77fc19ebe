# Each test would spend most of its compile time on the same headers and templates, so a batched build compiles a
# group of them as one file. In it each test stands in a namespace of its own, after the includes of them all. The
# program is linked to under each test's name, and runs the test that it is called as.

# What cannot stand inside a namespace. A test that has any of it is compiled by itself.
set(needs_global_scope "^(namespace [A-Za-z]|template ?<>|extern \"C\"|#define|#if|.*operator new)")

function(add_qt_test_alone name source)
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES AUTOMOC ON)
    target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# add_qt_tests(GROUP SOURCES ... USES ...) gives a target and a program for each source, and the target GROUP for all
# of them. It sets the variable GROUP to their names.
function(add_qt_tests group)
    cmake_parse_arguments(GROUP "" "" "SOURCES;USES" ${ARGN})
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${group})
    foreach(source ${GROUP_SOURCES})
        get_filename_component(name ${source} NAME_WE)
        list(APPEND names ${name})
        if(VRAMSCOPE_BATCHES)
            set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
            file(STRINGS ${source} obstacles REGEX ${needs_global_scope})
        endif()
        if(NOT VRAMSCOPE_BATCHES OR obstacles)
            add_qt_test_alone(${name} ${source} ${GROUP_USES})
            continue()
        endif()

        file(STRINGS ${source} lines REGEX "^#include ")
        list(FILTER lines EXCLUDE REGEX "\\.moc\"")
        list(APPEND includes ${lines})
        file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
        string(APPEND tests "namespace ${name} {\n#include \"${path}\"\n}\n")
        string(APPEND calls "    if (name == \"${name}\") return ${name}::main(argc, argv);\n")
        qt6_generate_moc(${source} ${folder}/${name}.moc)
        list(APPEND mocs ${folder}/${name}.moc)
        add_custom_target(${name} ALL DEPENDS ${group}_batch
            COMMAND ${CMAKE_COMMAND} -E create_symlink ${group}_batch ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
    endforeach()

    if(tests)
        list(REMOVE_DUPLICATES includes)
        list(JOIN includes "\n" includes)
        configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/test_batch.cpp.in ${folder}/batch.cpp @ONLY)
        add_executable(${group}_batch ${folder}/batch.cpp ${mocs})
        target_include_directories(${group}_batch PRIVATE ${folder})
        target_compile_options(${group}_batch PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
        target_link_libraries(${group}_batch PRIVATE ${GROUP_USES})
    endif()
    add_custom_target(${group})
    add_dependencies(${group} ${names})
    set(${group} ${names} PARENT_SCOPE)
endfunction()
