// CUPTI's functions, from the copy that the job has loaded.
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include <optional>

namespace vramscope::agent {

struct CuptiApi {
    /// Loads a copy only if the job has none. Nothing if there is none to be found.
    static std::optional<CuptiApi> find();

    decltype(&cuptiGetVersion) getVersion;
    decltype(&cuptiGetResultString) getResultString;
    decltype(&cuptiGetTimestamp) getTimestamp;
    decltype(&cuptiGetCallbackName) getCallbackName;
    decltype(&cuptiSubscribe) subscribe;
    decltype(&cuptiUnsubscribe) unsubscribe;
    decltype(&cuptiEnableCallback) enableCallback;
    decltype(&cuptiActivityRegisterCallbacks) registerBuffers;
    decltype(&cuptiActivityEnable) enableActivity;
    decltype(&cuptiActivityDisable) disableActivity;
    decltype(&cuptiActivityFlushAll) flush;
    decltype(&cuptiActivityGetNextRecord) nextRecord;
    decltype(&cuptiActivityGetNumDroppedRecords) droppedRecords;
};

} // namespace vramscope::agent
