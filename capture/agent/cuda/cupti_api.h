// CUPTI's functions, from the copy that the job has loaded.
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include <string>

#include "capture/protocol/packed_notice.h"

namespace vramscope::agent {

struct CuptiApi {
    /// Loads a copy only if the job has none. Returns why there is no usable one, or nothing.
    /// Only once the job has initialised CUDA: with no driver, any call into CUPTI 13.2 crashes the process.
    protocol::PackedNotice bind();
    /// Empty if CUPTI has no name for the result.
    std::string_view nameOf(CUptiResult result) const;
    /// Empty if there is no such call.
    std::string_view callName(CUpti_CallbackDomain domain, CUpti_CallbackId id) const;

    std::uint32_t version = 0; // CUDA 12 counts from 18; CUDA 13.x is 13xxxx.

    decltype(&cuptiGetResultString) getResultString = nullptr;
    decltype(&cuptiGetTimestamp) getTimestamp = nullptr;
    decltype(&cuptiGetCallbackName) getCallbackName = nullptr;
    decltype(&cuptiSubscribe) subscribe = nullptr;
    decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
    decltype(&cuptiEnableCallback) enableCallback = nullptr;
    decltype(&cuptiActivityRegisterCallbacks) registerBuffers = nullptr;
    decltype(&cuptiActivityEnable) enableActivity = nullptr;
    decltype(&cuptiActivityDisable) disableActivity = nullptr;
    decltype(&cuptiActivityGetAttribute) getAttribute = nullptr;
    decltype(&cuptiActivitySetAttribute) setAttribute = nullptr;
    decltype(&cuptiGetThreadIdType) getThreadIdType = nullptr;
    decltype(&cuptiSetThreadIdType) setThreadIdType = nullptr;
    decltype(&cuptiActivityFlushAll) flush = nullptr;
    decltype(&cuptiActivityGetNextRecord) nextRecord = nullptr;
    decltype(&cuptiActivityGetNumDroppedRecords) droppedRecords = nullptr;
    decltype(&cuptiFinalize) finalize = nullptr;
    // Null in older versions.
    CUptiResult (*getDeviceId)(CUcontext, std::uint32_t*) = nullptr;
    CUptiResult (*getGraphExecId)(CUgraphExec, std::uint32_t*) = nullptr;
    CUptiResult (*getGraphNodeId)(CUgraphNode, std::uint64_t*) = nullptr;
    CUptiResult (*enableAllSyncRecords)(std::uint8_t) = nullptr;
    CUptiResult (*getEnabledKinds)(CUpti_SubscriberHandle, CUpti_ActivityKind*, std::uint32_t* size,
                                   std::uint32_t* count) = nullptr;
};

/// The one copy.
inline CuptiApi cupti;

/// Goes by the call's name, so that calls newer than our headers are included.
inline bool startsGpuWork(std::string_view call) {
    const auto has = [call](const char* word) { return call.find(word) != std::string_view::npos; };
    return has("Launch") || has("Memcpy") || has("Memset");
}

inline bool launchesGraph(std::string_view call) {
    return call.find("GraphLaunch") != std::string_view::npos;
}

} // namespace vramscope::agent
