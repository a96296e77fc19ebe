// Calls into NVML, whose functions are looked up each time because older drivers lack some.
#pragma once

#include <dlfcn.h>
#include <nvml.h>

namespace vramscope {

template <class Function, class... Arguments>
nvmlReturn_t callNvml(void* library, const char* name, Arguments... arguments) {
    auto* function = library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
    return function != nullptr ? function(arguments...) : NVML_ERROR_FUNCTION_NOT_FOUND;
}

} // namespace vramscope

#define VRAMSCOPE_NVML_RESULT(library, function, ...) \
    callNvml<decltype(function)>(library, #function __VA_OPT__(, ) __VA_ARGS__)
#define VRAMSCOPE_NVML(library, function, ...) \
    (VRAMSCOPE_NVML_RESULT(library, function __VA_OPT__(, ) __VA_ARGS__) == NVML_SUCCESS)
