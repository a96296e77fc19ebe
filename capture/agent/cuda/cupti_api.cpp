#include "capture/agent/cuda/cupti_api.h"

#include <dlfcn.h>

#include <vector>

#include "capture/agent/cuda/driver.h"
#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/library.h"

namespace vramscope::agent {
namespace {

std::vector<std::string> placesToLook() {
    std::vector<std::string> places;
    if (const auto runtime = Library::find("libcudart.so.")) {
        const std::string& path = runtime->path();
        const std::string folder = path.substr(0, path.rfind('/') + 1);
        const std::string file = "libcupti.so." + path.substr(path.rfind(".so.") + 4, 2);
        for (const char* relative : {"", "../../cuda_cupti/lib/", "../extras/CUPTI/lib64/"}) {
            places.push_back((folder + relative).append(file));
        }
    }
    // A Python job may yet import PyTorch, which would then be handed our choice in place of its own copy.
    if (!python_frames::version().empty()) return places;
    for (const std::string folder : {"", "/usr/local/cuda/extras/CUPTI/lib64/", "/usr/local/cuda/lib64/"}) {
        // A CUPTI that is newer than the driver will not start.
        if (cuda_driver::majorVersion() >= 13) places.push_back(folder + "libcupti.so.13");
        places.push_back(folder + "libcupti.so.12");
    }
    return places;
}

std::optional<Library> findLibrary() {
    if (auto loaded = Library::find("libcupti")) return loaded;
    for (const std::string& place : placesToLook()) {
        if (dlopen(place.c_str(), RTLD_LAZY) != nullptr) break;
    }
    return Library::find("libcupti");
}

} // namespace

std::optional<CuptiApi> CuptiApi::find() {
    const auto library = findLibrary();
    if (!library) return std::nullopt;
    // The same order in which the job's own calls are resolved.
    const auto bind = [&library](auto& function, const char* name) {
        return bindGlobal(function, name) || library->bind(function, name);
    };
    CuptiApi api{};
    const bool complete =
        bind(api.getVersion, "cuptiGetVersion") && bind(api.getResultString, "cuptiGetResultString") &&
        bind(api.getTimestamp, "cuptiGetTimestamp") && bind(api.getCallbackName, "cuptiGetCallbackName") &&
        bind(api.subscribe, "cuptiSubscribe") && bind(api.unsubscribe, "cuptiUnsubscribe") &&
        bind(api.enableCallback, "cuptiEnableCallback") &&
        bind(api.registerBuffers, "cuptiActivityRegisterCallbacks") &&
        bind(api.enableActivity, "cuptiActivityEnable") &&
        bind(api.disableActivity, "cuptiActivityDisable") && bind(api.flush, "cuptiActivityFlushAll") &&
        bind(api.nextRecord, "cuptiActivityGetNextRecord") &&
        bind(api.droppedRecords, "cuptiActivityGetNumDroppedRecords");
    return complete ? std::optional(api) : std::nullopt;
}

} // namespace vramscope::agent
