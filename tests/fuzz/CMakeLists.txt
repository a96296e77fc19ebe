# With the fuzz preset these are programs. Otherwise they are only compiled, so that they stay in step.
foreach(name file_fuzzer vrs_fuzzer)
    if(VRAMSCOPE_FUZZ)
        add_executable(${name} ${name}.cpp)
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(${name} OBJECT ${name}.cpp)
    endif()
    target_link_libraries(${name} PRIVATE vramscope_exercise)
endforeach()

vramscope_layer(exercise SOURCES ../support/exercise.cpp USES vramscope_report)
