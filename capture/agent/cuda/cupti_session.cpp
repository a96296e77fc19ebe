#include "capture/agent/cuda/cupti_session.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "capture/agent/cuda/cuda_calls.h"
#include "capture/agent/cuda/cupti_buffers.h"
#include "capture/agent/cuda/library_memory.h"
#include "capture/agent/python/places.h"
#include "capture/agent/runtime/emitter.h"

namespace vramscope::agent::cupti_session {
namespace {

using cuda_calls::Role;
using protocol::PackedNotice;
using protocol::Signal;

constexpr std::uint32_t kCuda12Point6 = 24, kCuda13Point1Update1 = 130'101;

struct Session {
    CUpti_SubscriberHandle subscriber = nullptr;
    bool hasBuffers = false;
    std::vector<CUpti_ActivityKind> kinds;
    // What we have changed, as it was before.
    std::optional<std::uint8_t> isPinned;
    std::optional<std::size_t> poolLimit;
    std::optional<CUpti_ActivityThreadIdType> threadIdType;
};
Session& session = *new Session;
bool hasRun = false;

enum class Finalizing { No, Wanted, Running, Done };
std::atomic<Finalizing> finalizing = Finalizing::No;
std::atomic<int> graphCaptures = 0;
std::atomic<std::int64_t> capturingSince = 0;

/// cuptiFinalize synchronises the device, which would break a graph capture. A synchronisation that has just
/// succeeded shows that this thread is in none, and the count speaks for the others.
void onSuccess(Role role) {
    if (role == Role::BeginCapture && graphCaptures++ == 0) capturingSince = protocol::now();
    const bool endsCapture = role == Role::EndCapture && graphCaptures > 0;
    if (endsCapture && --graphCaptures == 0) {
        withEventLog([](ThreadLog& log) {
            log.write(
                protocol::Interlude{capturingSince, Places::stackOf(log), protocol::Interlude::GraphCapture});
        });
    }
    Finalizing expected = Finalizing::Wanted;
    if (role != Role::Synchronize || graphCaptures > 0 ||
        !finalizing.compare_exchange_strong(expected, Finalizing::Running))
        return;
    cupti.finalize();
    finalizing = Finalizing::Done;
}

void onCall(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        return cuda_calls::onResource(id, *static_cast<const CUpti_ResourceData*>(data));
    if (domain != CUPTI_CB_DOMAIN_RUNTIME_API && domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    const Role role = cuda_calls::onCall(domain, id, call);
    if (role == Role::Launch || role == Role::GraphLaunch || call.callbackSite != CUPTI_API_EXIT ||
        call.functionReturnValue == nullptr || *static_cast<const int*>(call.functionReturnValue) != 0)
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) library_memory::onCall(id, call);
    onSuccess(role);
}

CUptiResult subscribe() {
    const CUptiResult result = cupti.subscribe(&session.subscriber, onCall, nullptr);
    if (result != CUPTI_SUCCESS) session.subscriber = nullptr;
    return result;
}

template <class Value>
CUptiResult setAttribute(CUpti_ActivityAttribute attribute, Value value,
                         std::optional<Value>* before = nullptr) {
    std::size_t size = sizeof value;
    if (Value old{}; before != nullptr && cupti.getAttribute(attribute, &size, &old) == CUPTI_SUCCESS)
        *before = old;
    size = sizeof value;
    return cupti.setAttribute(attribute, &size, &value);
}

CUptiResult enable(CUpti_ActivityKind kind) {
    const CUptiResult result = cupti.enableActivity(kind);
    if (result == CUPTI_SUCCESS) session.kinds.push_back(kind);
    return result;
}

PackedNotice explain(CUptiResult result) {
    return result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
               ? PackedNotice("cupti_taken")
               : PackedNotice("cupti_failed", cupti.nameOf(result));
}

PackedNotice enableKernels() {
    // By default, CUPTI takes up to 800 MB of the device for timestamps. One buffer holds 100,000 kernels'.
    constexpr std::size_t kMostTimestampBuffers = 16;
    if (setAttribute<std::uint8_t>(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, 1,
                                   &session.isPinned) != CUPTI_SUCCESS)
        return {"cupti_needs_device_memory"};
    setAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, kMostTimestampBuffers, &session.poolLimit);

    std::vector kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                      CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
    if (session.subscriber != nullptr) {
        cuda_calls::watch(session.subscriber,
                          {Role::Launch, Role::GraphLaunch, Role::Synchronize, Role::Instantiate, Role::Other,
                           Role::BeginCapture, Role::EndCapture});
        cuda_calls::watchGraphNodes(session.subscriber);
        library_memory::start([](CUpti_CallbackId id) {
            cupti.enableCallback(1, session.subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        });
    } else {
        if (CUpti_ActivityThreadIdType type{}; cupti.getThreadIdType(&type) == CUPTI_SUCCESS)
            session.threadIdType = type;
        cupti.setThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
        kinds.insert(kinds.begin(), {CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER});
        emit(Signal{Signal::LaunchesComeLate});
    }
    for (const CUpti_ActivityKind kind : kinds) {
        if (const CUptiResult result = enable(kind); result != CUPTI_SUCCESS) return explain(result);
    }
    enable(CUPTI_ACTIVITY_KIND_OVERHEAD);
    // Before CUDA 12.8, each of PyTorch's many polls of an event would make a record too.
    if (cupti.enableAllSyncRecords != nullptr && cupti.enableAllSyncRecords(0) == CUPTI_SUCCESS)
        enable(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
    emit(protocol::GpuProgress{protocol::now()});
    emit(Signal{Signal::KernelsOn});
    return {};
}

PackedNotice tryToStart(Options options) {
    // Subscribing comes first: it fails if another profiler is there, whose buffers we must leave alone.
    CUptiResult result = subscribe();
    const bool borrows = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && options.followsKineto;
    if (result != CUPTI_SUCCESS && !borrows) return explain(result);
    const bool isFirst = !std::exchange(hasRun, true) && !options.followsKineto;
    result = cupti_buffers::start(
        {.launchesComeLate = borrows, .graphIdsAreWrong = !isFirst && cupti.version < kCuda13Point1Update1});
    if (result != CUPTI_SUCCESS) return explain(result);
    session.hasBuffers = true;
    return options.withKernels ? enableKernels() : PackedNotice();
}

/// Returns false if cuptiFinalize is still running after a wait of two seconds.
bool callOffFinalizing() {
    Finalizing expected = Finalizing::Wanted;
    finalizing.compare_exchange_strong(expected, Finalizing::No);
    for (int waited = 0; finalizing == Finalizing::Running && waited < 2000; ++waited) usleep(1000);
    expected = Finalizing::Done;
    if (finalizing.compare_exchange_strong(expected, Finalizing::No)) session.subscriber = nullptr;
    return finalizing == Finalizing::No;
}

} // namespace

bool isUsedByAnother() {
    std::uint32_t count = 0;
    return finalizing == Finalizing::No && cupti.getEnabledKinds != nullptr &&
           cupti.getEnabledKinds(nullptr, nullptr, nullptr, &count) == CUPTI_SUCCESS && count > 0;
}

PackedNotice start(Options options) {
    stop();
    if (finalizing != Finalizing::No) return {"cupti_shutting_down"};
    const PackedNotice problem = tryToStart(options);
    if (problem) stop();
    return problem;
}

bool isOn() {
    return session.hasBuffers;
}

void recordDriverMemory(bool on) {
    if (!isOn() || on == (std::ranges::count(session.kinds, CUPTI_ACTIVITY_KIND_MEMORY2) != 0)) return;
    on ? enable(CUPTI_ACTIVITY_KIND_MEMORY2) : cupti.disableActivity(CUPTI_ACTIVITY_KIND_MEMORY2);
    if (!on) std::erase(session.kinds, CUPTI_ACTIVITY_KIND_MEMORY2);
}

void stop() {
    if (!callOffFinalizing()) return;
    for (const CUpti_ActivityKind kind : session.kinds) cupti.disableActivity(kind);
    if (session.hasBuffers) {
        cupti_buffers::flush(
            cupti_buffers::Flush::Finished); // So that finished work without times is counted.
        cupti_buffers::flush(cupti_buffers::Flush::Last);
    }
    if (session.subscriber != nullptr) cupti.unsubscribe(session.subscriber);
    if (session.isPinned)
        setAttribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, *session.isPinned);
    if (session.poolLimit) setAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, *session.poolLimit);
    if (session.threadIdType) cupti.setThreadIdType(*session.threadIdType);
    if (std::ranges::count(session.kinds, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION) != 0)
        cupti.enableAllSyncRecords(1);
    session = {};
}

PackedNotice finalizeSoon() {
    if (!hasRun || finalizing != Finalizing::No) return {};
    if (cupti.version < kCuda12Point6) return {"finalize_too_old"};
    if (isUsedByAnother() || subscribe() != CUPTI_SUCCESS) return {"finalize_taken"};
    cuda_calls::watch(session.subscriber, {Role::BeginCapture, Role::EndCapture, Role::Synchronize});
    finalizing = Finalizing::Wanted;
    return {};
}

void abandon() {
    cupti_buffers::abandon();
    library_memory::abandon();
    new (&session) Session; // Another thread may have been changing it.
    finalizing = Finalizing::No;
}

} // namespace vramscope::agent::cupti_session
