// CUPTI's control calls, which the real library refuses without a GPU. Its version, names and record iterator
// stay the real ones.
#include <cupti_callbacks.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "tests/standin/activity.h"
#include "tests/standin/machine.h"

namespace standin {
namespace {

#if CUPTI_API_VERSION >= 130000
using KernelRecord = CUpti_ActivityKernel11;
#else
using KernelRecord = CUpti_ActivityKernel9;
#endif

struct Client {
    CUpti_CallbackFunc callback = nullptr;
    void* data = nullptr;
    std::set<std::uint32_t> callbacks; // Of the runtime.
    std::set<std::uint32_t> driverCallbacks, resourceCallbacks;
    std::map<std::uint32_t, bool> tracedCalls; // Exceptions to the kind RUNTIME.
    CUpti_ActivityThreadIdType threadIdType = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
};

Client& client = *new Client;
std::atomic<std::uint32_t> lastCorrelation = 0;
std::atomic<int> untimedKernels = 0, finalizations = 0;
int kernelSessions = 0;
thread_local std::uint32_t openCorrelation =
    0; // Of the runtime call, which the driver calls inside it share.
thread_local std::map<CUpti_ExternalCorrelationKind, std::vector<std::uint64_t>> externalIds;

std::uint8_t copyKindOf(std::string_view direction) {
    return direction == "HtoD"   ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
           : direction == "DtoH" ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                 : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
}

template <class Change>
CUptiResult change(const Change& apply) {
    const std::lock_guard lock(activity.mutex);
    apply();
    return CUPTI_SUCCESS;
}

bool isTraced(std::uint32_t call) {
    const auto exception = client.tracedCalls.find(call);
    return exception != client.tracedCalls.end() ? exception->second
                                                 : activity.kinds.contains(CUPTI_ACTIVITY_KIND_RUNTIME);
}

std::size_t sizeOf(CUpti_ActivityAttribute attribute) {
    return attribute == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED ? 1 : sizeof(std::size_t);
}

} // namespace

TracedCall::TracedCall(std::uint32_t runtimeCallbackId, const void* parameters)
    : id_(runtimeCallbackId), correlation_(++lastCorrelation), parameters_(parameters), start_(now()) {
    openCorrelation = correlation_;
    callBack(false);
    const std::lock_guard lock(activity.mutex);
    if (!isTraced(id_)) return;
    for (const auto& [kind, ids] : externalIds) {
        if (ids.empty() || !activity.kinds.contains(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION)) continue;
        activity.add(CUpti_ActivityExternalCorrelation{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind,
                                                       ids.back(), correlation_});
    }
}

void TracedCall::callBack(bool isExit) const {
    std::unique_lock lock(activity.mutex);
    const auto callback = client.callbacks.contains(id_) ? client.callback : nullptr;
    void* clientsData = client.data;
    lock.unlock();
    int result = 0;
    const CUpti_CallbackData data{.callbackSite = isExit ? CUPTI_API_EXIT : CUPTI_API_ENTER,
                                  .functionParams = parameters_,
                                  .functionReturnValue = isExit ? &result : nullptr,
                                  .correlationId = correlation_};
    if (callback != nullptr) callback(clientsData, CUPTI_CB_DOMAIN_RUNTIME_API, id_, &data);
}

TracedCall::~TracedCall() {
    callBack(true);
    openCorrelation = 0;
    const std::lock_guard lock(activity.mutex);
    if (!isTraced(id_)) return;
    const bool hasSystemIds = client.threadIdType == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    const CUpti_ActivityAPI record{
        CUPTI_ACTIVITY_KIND_RUNTIME,
        id_,
        start_,
        now(),
        static_cast<std::uint32_t>(getpid()),
        static_cast<std::uint32_t>(hasSystemIds ? syscall(SYS_gettid) : pthread_self()),
        correlation_};
    activity.add(record, {&record.start, &record.end});
}

void TracedCall::run(const Work& work, std::uint32_t stream, GraphNode node) const {
    const Interval times = enqueue(stream);
    const std::lock_guard lock(activity.mutex);
    const auto add = [&](auto record) {
        if (!activity.kinds.contains(record.kind)) return;
        const bool isUntimed = work.kind == Work::Kernel && untimedKernels > 0;
        if (isUntimed) --untimedKernels;
        if (activity.hasRoomForTimes(currentDevice()) && !isUntimed) {
            record.start = times.start;
            record.end = times.end;
        }
        record.deviceId = currentDevice();
        record.streamId = stream;
        // Mended in 13.1 Update 1.
        const bool hasWrongId = node.graph != 0 && kernelSessions > 1 && CUPTI_API_VERSION < 130101;
        record.correlationId = hasWrongId ? node.firstCorrelation : correlation_;
        record.graphId = node.graph;
        record.graphNodeId = node.graph != 0 ? nodeId(node.graph, node.index) : 0;
        activity.add(record, {&record.start, &record.end});
    };
    const auto kindOf = [&work](char side) -> std::uint8_t {
        return side == 'D'       ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE
               : work.isPageable ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE
                                 : CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
    };
    if (work.kind == Work::Copy)
        return add(CUpti_ActivityMemcpy6{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                         .copyKind = copyKindOf(work.name),
                                         .srcKind = kindOf(work.name[0]),
                                         .dstKind = kindOf(work.name[3]),
                                         .bytes = work.bytes});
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

void TracedCall::wait(std::optional<std::uint32_t> stream) const {
    const std::uint64_t start = now();
    synchronise(stream);
    const std::lock_guard lock(activity.mutex);
    const CUpti_ActivitySynchronization2 record{
        .kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
        .type = stream ? CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE
                       : CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE,
        .start = start,
        .end = now(),
        .correlationId = correlation_,
        .streamId = stream.value_or(CUPTI_SYNCHRONIZATION_INVALID_VALUE)};
    if (activity.kinds.contains(record.kind)) activity.add(record, {&record.start, &record.end});
}

void traceGraphNode(std::uint64_t node, std::uint64_t original) {
    CUpti_GraphData graph{.node = reinterpret_cast<CUgraphNode>(node),
                          .originalNode = reinterpret_cast<CUgraphNode>(original)};
    const CUpti_ResourceData data{.resourceDescriptor = &graph};
    for (const auto id : {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED}) {
        std::unique_lock lock(activity.mutex);
        const auto callback = client.resourceCallbacks.contains(id) ? client.callback : nullptr;
        void* clientsData = client.data;
        lock.unlock();
        if (callback != nullptr) callback(clientsData, CUPTI_CB_DOMAIN_RESOURCE, id, &data);
        if (original == 0) break;
    }
}

void traceDriverCall(std::uint32_t driverCallbackId, const void* parameters) {
    std::unique_lock lock(activity.mutex);
    const auto callback = client.driverCallbacks.contains(driverCallbackId) ? client.callback : nullptr;
    void* clientsData = client.data;
    lock.unlock();
    int result = 0;
    const std::uint32_t correlation = openCorrelation != 0 ? openCorrelation : ++lastCorrelation;
    for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
        const CUpti_CallbackData data{.callbackSite = site,
                                      .functionParams = parameters,
                                      .functionReturnValue = site == CUPTI_API_EXIT ? &result : nullptr,
                                      .context = reinterpret_cast<CUcontext>(&currentDevice()),
                                      .correlationId = correlation};
        if (callback != nullptr) callback(clientsData, CUPTI_CB_DOMAIN_DRIVER_API, driverCallbackId, &data);
    }
}

void traceMemory(bool allocates, void* address, std::uint64_t bytes) {
    const std::lock_guard lock(activity.mutex);
    const CUpti_ActivityMemory4 record{
        .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
        .memoryOperationType = allocates ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION
                                         : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE,
        .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        .address = reinterpret_cast<std::uintptr_t>(address),
        .bytes = bytes,
        .timestamp = now(),
        .deviceId = static_cast<std::uint32_t>(currentDevice())};
    if (activity.kinds.contains(record.kind)) activity.add(record, {&record.timestamp});
}

} // namespace standin

using namespace standin;

// NOLINTBEGIN(readability-identifier-naming): for ctypes, and one of NVIDIA's names.
/// CUPTI will find no room for the times of so many kernels.
extern "C" void standin_leave_untimed(int kernels) {
    untimedKernels = kernels;
}

extern "C" int standin_finalizations() {
    return finalizations;
}

#if CUPTI_API_VERSION >= 130000
/// From CUPTI 13.2.
extern "C" CUptiResult cuptiActivityGetEnabledKinds(void*, void*, std::uint32_t*, std::uint32_t* count) {
    return change([&] { *count = activity.kinds.size(); });
}
#endif
// NOLINTEND(readability-identifier-naming)

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* data) {
    if (client.callback != nullptr || std::getenv("STANDIN_CUPTI_BUSY") != nullptr)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&client);
    return change([&] {
        client.callback = callback;
        client.data = data;
    });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
    return change([] {
        client.callback = nullptr;
        client.callbacks.clear();
        client.driverCallbacks.clear();
        client.resourceCallbacks.clear();
    });
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    return change([&] {
        if (domain > CUPTI_CB_DOMAIN_RESOURCE) return;
        auto& callbacks = domain == CUPTI_CB_DOMAIN_RUNTIME_API  ? client.callbacks
                          : domain == CUPTI_CB_DOMAIN_DRIVER_API ? client.driverCallbacks
                                                                 : client.resourceCallbacks;
        callbacks.erase(id);
        if (enable != 0) callbacks.insert(id);
    });
}

// A context is the address of its thread's current device, as cuCtxGetCurrent gives it.
CUptiResult cuptiGetDeviceId(CUcontext context, std::uint32_t* device) {
    *device = *reinterpret_cast<const int*>(context);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(std::uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
    if (isCapturingGraph()) std::abort(); // The real one would spoil the job's work.
    synchronise();
    return change([] {
        activity.flush(true);
        activity.kinds.clear();
        client = {};
        ++finalizations;
    });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    return change([&] {
        activity.requestBuffer = request;
        activity.completeBuffer = complete;
    });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    return change([&] {
        if (activity.kinds.insert(kind).second && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            ++kernelSessions;
    });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    return change([&] {
        activity.kinds.erase(kind);
        if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) client.tracedCalls.clear();
    });
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, std::uint8_t enable) {
    return change([&] { client.tracedCalls[id] = enable != 0; });
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId, std::uint8_t) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(std::uint8_t) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAllSyncRecords(std::uint8_t) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, std::uint64_t* id) {
    *id = reinterpret_cast<std::uintptr_t>(node);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flag) {
    return change([&] { activity.flush((flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0); });
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, std::size_t* dropped) {
    *dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attribute, std::size_t* size, void* value) {
    if (*size < sizeOf(attribute)) return CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT;
    return change([&] { std::memcpy(value, &activity.attributes[attribute], *size = sizeOf(attribute)); });
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, std::size_t* size, void* value) {
    return change([&] {
        std::memcpy(&(activity.attributes[attribute] = 0), value, std::min(*size, sizeOf(attribute)));
    });
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, std::uint64_t id) {
    externalIds[kind].push_back(id);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind, std::uint64_t* id) {
    if (externalIds[kind].empty()) return CUPTI_ERROR_QUEUE_EMPTY;
    if (id != nullptr) *id = externalIds[kind].back();
    externalIds[kind].pop_back();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    return change([&] { activity.setClock(clock); });
}

CUptiResult cuptiGetTimestamp(std::uint64_t* timestamp) {
    *timestamp = activity.timestamp();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
    return change([&] { client.threadIdType = type; });
}

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType* type) {
    return change([&] { *type = client.threadIdType; });
}

CUptiResult cuptiGetGraphExecId(CUgraphExec executable, std::uint32_t* id) {
    *id = reinterpret_cast<const Graph*>(executable)->id;
    return CUPTI_SUCCESS;
}
