#include "capture/host/process/nvml.h"
#include "capture/host/process/nvml_call.h"

#include <dlfcn.h>
#include <nvml.h>

#include <array>

namespace vramscope {
namespace {

std::vector<nvmlDevice_t> handles(void* library) {
    unsigned count = 0;
    VRAMSCOPE_NVML_RESULT(library, nvmlDeviceGetCount_v2, &count);
    std::vector<nvmlDevice_t> found;
    for (unsigned index = 0; index < count; ++index) {
        nvmlDevice_t handle{};
        if (VRAMSCOPE_NVML(library, nvmlDeviceGetHandleByIndex_v2, index, &handle)) found.push_back(handle);
    }
    return found;
}

Nvml::Answer describe(void* library, nvmlDevice_t handle) {
    nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
    std::array<char, NVML_DEVICE_NAME_V2_BUFFER_SIZE> name{};
    VRAMSCOPE_NVML_RESULT(library, nvmlDeviceGetName, handle, name.data(), name.size() - 1);
    std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE> prefixed{};
    VRAMSCOPE_NVML_RESULT(library, nvmlDeviceGetUUID, handle, prefixed.data(), prefixed.size() - 1);
    const std::string uuid(prefixed.data() + std::string_view("GPU-").size());
    if (!VRAMSCOPE_NVML(library, nvmlDeviceGetMemoryInfo_v2, handle, &memory))
        return {{.name = name.data(), .uuid = uuid}, NoticeCode("nvml_no_figures")};
    return {{name.data(), static_cast<std::int64_t>(memory.total - memory.reserved),
             static_cast<std::int64_t>(memory.used), uuid}};
}

} // namespace

const Nvml& Nvml::instance() {
    static const Nvml nvml;
    return nvml;
}

Nvml::Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)) {
    if (library_ == nullptr) {
        problem_ = NoticeCode("nvml_not_found");
    } else if (!VRAMSCOPE_NVML(library_, nvmlInit_v2)) {
        problem_ = NoticeCode("nvml_not_started");
        library_ = nullptr;
    }
}

void* Nvml::handleOf(const std::string& uuid) const {
    const std::lock_guard lock(mutex_);
    const auto [known, isNew] = handles_.try_emplace(uuid);
    for (const std::string prefix : {"GPU-", "MIG-"}) {
        nvmlDevice_t handle{};
        if (isNew && known->second == nullptr &&
            VRAMSCOPE_NVML(library_, nvmlDeviceGetHandleByUUID, (prefix + uuid).c_str(), &handle))
            known->second = handle;
    }
    return known->second;
}

Nvml::Answer Nvml::device(const std::string& uuid) const {
    if (problem_) return {{}, problem_};
    void* handle = handleOf(uuid);
    if (handle == nullptr) return {{}, NoticeCode("nvml_unknown_uuid")};
    return describe(library_, static_cast<nvmlDevice_t>(handle));
}

std::vector<Nvml::Answer> Nvml::devices() const {
    std::vector<Answer> found;
    for (const nvmlDevice_t& handle : handles(library_)) found.push_back(describe(library_, handle));
    return found;
}

std::map<pid_t, std::int64_t> Nvml::bytesByProcess(const std::optional<std::string>& uuid) const {
    std::map<pid_t, std::int64_t> bytes;
    for (const nvmlDevice_t& handle :
         uuid ? std::vector{static_cast<nvmlDevice_t>(handleOf(*uuid))} : handles(library_)) {
        if (handle == nullptr) continue;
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
