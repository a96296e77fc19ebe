#include "capture/agent/cuda/cupti_hooks.h"

#include <cstdlib>
#include <mutex>

#include "capture/agent/cuda/cupti_api.h"
#include "capture/agent/cuda/cupti_records.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/library.h"

namespace vramscope::agent::cupti_hooks {
namespace {

using protocol::Notice;

constexpr std::array kWorkKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
// CUDA 12 numbers its API from 18; CUDA 13.x is 13xxxx.
constexpr std::uint32_t kOldestVersion = 18;
constexpr std::uint32_t kFirstUnknownVersion = 140'000;

// Guards the next three, since the job's own profiler calls stop() from its thread.
std::recursive_mutex* mutex = new std::recursive_mutex;
CuptiApi cupti;
CUpti_SubscriberHandle subscriber = nullptr;
bool recordsDriverMemory = false;
std::atomic<std::int64_t> clockOffset = 0;

/// The tightest of a few readings, since any one may be interrupted.
void measureClock() {
    std::int64_t tightest = INT64_MAX;
    for (int i = 0; i < 3; ++i) {
        std::uint64_t theirs = 0;
        const std::int64_t before = protocol::now();
        const CUptiResult result = cupti.getTimestamp(&theirs);
        const std::int64_t spread = protocol::now() - before;
        if (result != CUPTI_SUCCESS || spread >= tightest) continue;
        tightest = spread;
        clockOffset = before + spread / 2 - static_cast<std::int64_t>(theirs);
    }
}

void onCall(void*, CUpti_CallbackDomain domain, CUpti_CallbackId, const void* data) {
    if (domain != CUPTI_CB_DOMAIN_RUNTIME_API && domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    thread_local std::uint32_t last = 0; // A runtime call and the driver call inside it share an id.
    if (call.callbackSite != CUPTI_API_ENTER || call.correlationId == last) return;
    last = call.correlationId;
    withEventLog([&call](ThreadLog& log) {
        log.write(protocol::Launch{call.correlationId, log.currentStack()});
    });
}

void onBufferWanted(std::uint8_t** buffer, std::size_t* size, std::size_t* maxRecords) {
    // Small, because a buffer is only handed back once all the work in it has finished.
    constexpr std::size_t kBufferBytes = std::size_t{256} << 10;
    *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
    *size = *buffer != nullptr ? kBufferBytes : 0;
    *maxRecords = 0;
}

void onBufferFilled(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t,
                    std::size_t used) {
    withLog([&](ThreadLog& log) {
        CUpti_Activity* activity = nullptr;
        while (used != 0 && cupti.nextRecord(buffer, used, &activity) == CUPTI_SUCCESS) {
            writeActivity(log, *activity, clockOffset);
        }
        std::size_t dropped = 0;
        if (cupti.droppedRecords(context, stream, &dropped) == CUPTI_SUCCESS && dropped != 0)
            log.countLost(dropped);
    });
    std::free(buffer);
}

/// By name, so that calls newer than our headers are included.
void watchLaunches() {
    constexpr CUpti_CallbackId kIdsToTry = 2048;
    for (const CUpti_CallbackDomain domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        for (CUpti_CallbackId id = 1; id < kIdsToTry; ++id) {
            const char* name = nullptr;
            if (cupti.getCallbackName(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
            const auto has = [name](const char* word) { return std::strstr(name, word) != nullptr; };
            if (has("Launch") || has("Memcpy") || has("Memset"))
                cupti.enableCallback(1, subscriber, domain, id);
        }
    }
}

/// PyTorch's profiler gives up on the GPU for good if it finds CUPTI taken, so we hand it over.
void giveWay() {
    const std::lock_guard lock(*mutex);
    if (subscriber == nullptr) return;
    stop();
    emit(Notice{Notice::Kernels},
         "Kernels stop where the job started torch.profiler, which needs CUPTI for itself.");
}

CUptiResult onTorchSubscribes(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
    giveWay();
    return cupti.subscribe(handle, callback, data);
}

CUptiResult onTorchRegistersBuffers(CUpti_BuffersCallbackRequestFunc request,
                                    CUpti_BuffersCallbackCompleteFunc complete) {
    giveWay();
    return cupti.registerBuffers(request, complete);
}

void watchForTorchProfiler() {
    const auto torch = Library::find("libtorch_cpu.so");
    if (!torch) return;
    torch->redirect("cuptiSubscribe", reinterpret_cast<void*>(onTorchSubscribes));
    torch->redirect("cuptiActivityRegisterCallbacks", reinterpret_cast<void*>(onTorchRegistersBuffers));
}

std::string explain(CUptiResult result) {
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        return "another profiler (torch.profiler or Nsight) holds CUPTI in this job, and only one can";
    }
    const char* name = "unknown error";
    cupti.getResultString(result, &name);
    return std::string("CUPTI would not start (") + name + ")";
}

/// Returns why it failed, or nothing.
std::string subscribe() {
    const auto found = CuptiApi::find();
    if (!found) return "libcupti was not found. Put it on the job's LD_LIBRARY_PATH";
    cupti = *found;
    std::uint32_t version = 0;
    cupti.getVersion(&version);
    emit(protocol::Fact{protocol::Fact::CuptiVersion}, std::to_string(version));
    if (version < kOldestVersion || version >= kFirstUnknownVersion) {
        return "the job's CUPTI is not from CUDA 12 or 13 (API version " + std::to_string(version) + ")";
    }
    watchForTorchProfiler();
    // First, so that we leave another profiler's buffers alone.
    if (const CUptiResult result = cupti.subscribe(&subscriber, onCall, nullptr); result != CUPTI_SUCCESS) {
        subscriber = nullptr;
        return explain(result);
    }
    measureClock();
    const CUptiResult result = cupti.registerBuffers(onBufferWanted, onBufferFilled);
    return result == CUPTI_SUCCESS ? "" : explain(result);
}

std::string enableKernels() {
    watchLaunches();
    for (const CUpti_ActivityKind kind : kWorkKinds) {
        if (const CUptiResult result = cupti.enableActivity(kind); result != CUPTI_SUCCESS)
            return explain(result);
    }
    emit(protocol::Signal{protocol::Signal::KernelsOn});
    return {};
}

} // namespace

void start(bool withKernels) {
    const std::lock_guard lock(*mutex);
    std::string problem = subscribe();
    if (problem.empty() && withKernels) problem = enableKernels();
    if (!problem.empty()) stop();
    if (withKernels || !problem.empty())
        emit(Notice{Notice::Kernels}, problem.empty() ? "" : "No kernels: " + problem + ".");
}

void recordDriverMemory(bool on) {
    const std::lock_guard lock(*mutex);
    if (subscriber == nullptr || on == recordsDriverMemory) return;
    recordsDriverMemory = on;
    (on ? cupti.enableActivity : cupti.disableActivity)(CUPTI_ACTIVITY_KIND_MEMORY2);
}

void flush() {
    const std::lock_guard lock(*mutex);
    if (subscriber != nullptr) cupti.flush(0);
}

// cuptiFinalize is left out on purpose. It stops every thread and synchronises the device, which would break
// a graph capture in progress, and starting CUPTI again afterwards has crashed jobs that use CUDA graphs.
void stop() {
    const std::lock_guard lock(*mutex);
    if (subscriber == nullptr) return;
    recordDriverMemory(false);
    for (const CUpti_ActivityKind kind : kWorkKinds) cupti.disableActivity(kind);
    cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    cupti.unsubscribe(subscriber);
    subscriber = nullptr;
}

void abandon() {
    mutex = new std::recursive_mutex; // The old one may be locked.
    subscriber = nullptr;
    recordsDriverMemory = false;
}

} // namespace vramscope::agent::cupti_hooks
