#include "capture/host/process/nvml.h"

#include <dlfcn.h>
#include <nvml.h>

#include <array>

namespace vramscope {
namespace {

template <class Function, class... Arguments>
bool succeeds(void* library, const char* name, Arguments... arguments) {
    auto* function = library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
    return function != nullptr && function(arguments...) == NVML_SUCCESS;
}

#define VRAMSCOPE_NVML(library, function, ...) \
    succeeds<decltype(function)>(library, #function __VA_OPT__(, ) __VA_ARGS__)

std::vector<nvmlDevice_t> handles(void* library) {
    unsigned count = 0;
    VRAMSCOPE_NVML(library, nvmlDeviceGetCount_v2, &count);
    std::vector<nvmlDevice_t> found;
    for (unsigned index = 0; index < count; ++index) {
        nvmlDevice_t handle{};
        if (VRAMSCOPE_NVML(library, nvmlDeviceGetHandleByIndex_v2, index, &handle)) found.push_back(handle);
    }
    return found;
}

std::optional<Nvml::Device> describe(void* library, nvmlDevice_t handle) {
    nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
    std::array<char, NVML_DEVICE_NAME_V2_BUFFER_SIZE> name{};
    if (!VRAMSCOPE_NVML(library, nvmlDeviceGetMemoryInfo_v2, handle, &memory)) return std::nullopt;
    VRAMSCOPE_NVML(library, nvmlDeviceGetName, handle, name.data(), name.size() - 1);
    return Nvml::Device{name.data(), static_cast<std::int64_t>(memory.total - memory.reserved),
                        static_cast<std::int64_t>(memory.used)};
}

} // namespace

const Nvml& Nvml::instance() {
    static const Nvml nvml;
    return nvml;
}

Nvml::Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)) {
    if (library_ == nullptr) {
        problem_ = "libnvidia-ml.so.1, which comes with NVIDIA's driver, was not found";
    } else if (!VRAMSCOPE_NVML(library_, nvmlInit_v2)) {
        problem_ = "NVML would not start; see whether nvidia-smi works";
        library_ = nullptr;
    }
}

std::optional<Nvml::Device> Nvml::device(const std::string& uuid) const {
    for (const std::string prefix : {"GPU-", "MIG-"}) {
        nvmlDevice_t handle{};
        if (VRAMSCOPE_NVML(library_, nvmlDeviceGetHandleByUUID, (prefix + uuid).c_str(), &handle))
            return describe(library_, handle);
    }
    return std::nullopt;
}

std::vector<Nvml::Device> Nvml::devices() const {
    std::vector<Device> found;
    for (const nvmlDevice_t& handle : handles(library_)) {
        if (auto device = describe(library_, handle)) found.push_back(std::move(*device));
    }
    return found;
}

std::map<pid_t, std::int64_t> Nvml::bytesByProcess() const {
    std::map<pid_t, std::int64_t> bytes;
    for (const nvmlDevice_t& handle : handles(library_)) {
        std::vector<nvmlProcessInfo_t> processes(512);
        auto count = static_cast<unsigned>(processes.size());
        if (!VRAMSCOPE_NVML(library_, nvmlDeviceGetComputeRunningProcesses_v3, handle, &count,
                            processes.data()))
            continue;
        processes.resize(count);
        for (const nvmlProcessInfo_t& process : processes) {
            const auto used = static_cast<std::int64_t>(process.usedGpuMemory);
            if (used >= 0) bytes[static_cast<pid_t>(process.pid)] += used; // All ones means "not available".
        }
    }
    return bytes;
}

} // namespace vramscope
