#include "capture/agent/cuda/cupti_api.h"

#include <dlfcn.h>

#include "capture/agent/cuda/driver.h"
#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/library.h"
#include "capture/protocol/support.h"

namespace vramscope::agent {
namespace {

std::optional<Library> findLibrary() {
    if (auto loaded = Library::find("libcupti")) return loaded;
    for (const std::string& place : support::cuptiPlaces(
             Library::allPaths(), !python_frames::version().empty(), cuda_driver::majorVersion())) {
        if (dlopen(place.c_str(), RTLD_LAZY) != nullptr) break;
    }
    return Library::find("libcupti");
}

} // namespace

protocol::PackedNotice CuptiApi::bind() {
    constexpr std::uint32_t kOldestVersion = 18, kFirstUnknownVersion = 140'000;
    if (version != 0) return {};
    const auto library = findLibrary();
    if (!library) return {"cupti_not_found"};
    if (support::isCuptiOfCuda11(library->path())) return {"cupti_of_cuda_11"};
    // The global scope is searched first, because the job's own calls are resolved in that order.
    const auto find = [&library](auto& function, const char* name) {
        return bindGlobal(function, name) || library->bind(function, name);
    };
    decltype(&cuptiGetVersion) getVersion = nullptr;
    const bool isComplete =
        find(getVersion, "cuptiGetVersion") && find(getResultString, "cuptiGetResultString") &&
        find(getTimestamp, "cuptiGetTimestamp") && find(getCallbackName, "cuptiGetCallbackName") &&
        find(subscribe, "cuptiSubscribe") && find(unsubscribe, "cuptiUnsubscribe") &&
        find(enableCallback, "cuptiEnableCallback") &&
        find(registerBuffers, "cuptiActivityRegisterCallbacks") &&
        find(enableActivity, "cuptiActivityEnable") && find(disableActivity, "cuptiActivityDisable") &&
        find(getAttribute, "cuptiActivityGetAttribute") && find(setAttribute, "cuptiActivitySetAttribute") &&
        find(getThreadIdType, "cuptiGetThreadIdType") && find(setThreadIdType, "cuptiSetThreadIdType") &&
        find(flush, "cuptiActivityFlushAll") && find(nextRecord, "cuptiActivityGetNextRecord") &&
        find(droppedRecords, "cuptiActivityGetNumDroppedRecords") && find(finalize, "cuptiFinalize");
    find(getGraphExecId, "cuptiGetGraphExecId");
    find(getDeviceId, "cuptiGetDeviceId");
    find(getGraphNodeId, "cuptiGetGraphNodeId");
    find(enableAllSyncRecords, "cuptiActivityEnableAllSyncRecords");
    find(getEnabledKinds, "cuptiActivityGetEnabledKinds");
    std::uint32_t found = 0;
    if (isComplete) getVersion(&found);
    if (found < kOldestVersion || found >= kFirstUnknownVersion) return {"cupti_unknown_version", found};
    version = found;
    return {};
}

std::string_view CuptiApi::nameOf(CUptiResult result) const {
    const char* name = nullptr;
    getResultString(result, &name);
    return name != nullptr ? name : "";
}

std::string_view CuptiApi::callName(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
    const char* name = nullptr;
    return getCallbackName(domain, id, &name) == CUPTI_SUCCESS && name != nullptr ? name : "";
}

} // namespace vramscope::agent
