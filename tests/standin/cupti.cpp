// CUPTI's control calls, which the real library refuses without a GPU. Its version, clock, names and record
// iterator stay the real ones.
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include "tests/standin/machine.h"

namespace standin {
namespace {

#if CUPTI_API_VERSION >= 130000
using KernelRecord = CUpti_ActivityKernel11;
#else
using KernelRecord = CUpti_ActivityKernel9;
#endif

struct Cupti {
    std::recursive_mutex mutex;
    CUpti_CallbackFunc callback = nullptr;
    std::set<std::uint32_t> runtimeCallbacks;
    std::set<CUpti_ActivityKind> kinds;
    CUpti_BuffersCallbackRequestFunc requestBuffer = nullptr;
    CUpti_BuffersCallbackCompleteFunc completeBuffer = nullptr;
    std::uint8_t* buffer = nullptr;
    std::size_t size = 0, used = 0;
    std::map<std::uint32_t, std::uint64_t> streamClocks;

    void flush() {
        if (buffer != nullptr) completeBuffer(nullptr, 0, buffer, size, used);
        buffer = nullptr;
        size = used = 0;
    }

    template <class Record>
    void add(const Record& record) {
        if (!kinds.contains(record.kind)) return;
        if (used + sizeof record > size) {
            flush();
            std::size_t maxRecords = 0;
            requestBuffer(&buffer, &size, &maxRecords);
        }
        std::memcpy(buffer + used, &record, sizeof record);
        used += sizeof record;
    }
};

Cupti& cupti = *new Cupti;
std::atomic<std::uint32_t> lastCorrelation = 0;

std::uint64_t now() {
    return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

std::uint8_t copyKindOf(std::string_view direction) {
    return direction == "HtoD"   ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
           : direction == "DtoH" ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                 : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
}

template <class Change>
CUptiResult change(const Change& apply) {
    const std::lock_guard lock(cupti.mutex);
    apply();
    return CUPTI_SUCCESS;
}

} // namespace

TracedCall::TracedCall(std::uint32_t runtimeCallbackId) : correlation_(++lastCorrelation) {
    const std::lock_guard lock(cupti.mutex);
    if (!cupti.runtimeCallbacks.contains(runtimeCallbackId)) return;
    for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
        const CUpti_CallbackData data{.callbackSite = site, .correlationId = correlation_};
        cupti.callback(nullptr, CUPTI_CB_DOMAIN_RUNTIME_API, runtimeCallbackId, &data);
    }
}

void TracedCall::run(const Work& work, std::uint32_t stream, std::uint32_t graph) const {
    constexpr std::uint64_t kLatency = 8'000;
    constexpr std::uint64_t kDuration = 20'000;
    const std::lock_guard lock(cupti.mutex);
    std::uint64_t& clock = cupti.streamClocks[stream];
    const auto add = [&](auto record) {
        record.start = std::max(clock, now() + kLatency);
        record.end = clock = record.start + kDuration;
        record.deviceId = currentDevice();
        record.streamId = stream;
        record.correlationId = correlation_;
        record.graphId = graph;
        cupti.add(record);
    };
    if (work.kind == Work::Copy)
        return add(CUpti_ActivityMemcpy6{
            .kind = CUPTI_ACTIVITY_KIND_MEMCPY, .copyKind = copyKindOf(work.name), .bytes = work.bytes});
    if (work.kind == Work::Memset)
        return add(CUpti_ActivityMemset4{.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = work.bytes});
    add(KernelRecord{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                     .registersPerThread = 32,
                     .gridX = work.grid[0],
                     .gridY = work.grid[1],
                     .gridZ = work.grid[2],
                     .blockX = work.block[0],
                     .blockY = work.block[1],
                     .blockZ = work.block[2],
                     .name = work.name});
}

void traceMemory(bool allocates, void* address, std::uint64_t bytes) {
    const std::lock_guard lock(cupti.mutex);
    cupti.add(CUpti_ActivityMemory4{
        .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
        .memoryOperationType = allocates ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION
                                         : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE,
        .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        .address = reinterpret_cast<std::uintptr_t>(address),
        .bytes = bytes,
        .timestamp = now(),
        .deviceId = static_cast<std::uint32_t>(currentDevice())});
}

} // namespace standin

using standin::change;
using standin::cupti;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void*) {
    if (cupti.callback != nullptr || std::getenv("STANDIN_CUPTI_BUSY") != nullptr)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&cupti);
    return change([&] { cupti.callback = callback; });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
    return change([] {
        cupti.callback = nullptr;
        cupti.runtimeCallbacks.clear();
    });
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    return change([&] {
        if (enable != 0 && domain == CUPTI_CB_DOMAIN_RUNTIME_API) cupti.runtimeCallbacks.insert(id);
    });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    return change([&] {
        cupti.requestBuffer = request;
        cupti.completeBuffer = complete;
    });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    return change([&] { cupti.kinds.insert(kind); });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    return change([&] { cupti.kinds.erase(kind); });
}

CUptiResult cuptiActivityFlushAll(std::uint32_t) {
    return change([] { cupti.flush(); });
}
