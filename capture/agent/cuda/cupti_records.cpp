// NVIDIA extends a record by adding fields at its end. The structs of CUDA 12.0, used here, are therefore the
// start of every later version's.
#include "capture/agent/cuda/cupti_records.h"

#include <algorithm>
#include <utility>

namespace vramscope::agent {
namespace {

using protocol::DriverWait;
using protocol::GpuWork;
using protocol::Memory;

std::string_view copyName(std::uint8_t kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
        return "Memcpy HtoD";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
        return "Memcpy DtoH";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
        return "Memcpy DtoD";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return "Memcpy HtoH";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return "Memcpy PtoP";
    default:
        return "Memcpy";
    }
}

std::optional<DriverWait::What> kindOfWait(CUpti_ActivitySynchronizationType type) {
    if (type == CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE) return DriverWait::Stream;
    if (type == CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE) return DriverWait::Event;
    if (type == CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE) return DriverWait::Device;
    return std::nullopt;
}

/// Flushing is left out, since it happens on our own thread.
std::optional<DriverWait::What> kindOfWait(CUpti_ActivityOverheadKind kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL:
        return DriverWait::FullQueue;
    case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER:
    case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING:
    case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING:
        return DriverWait::Loading;
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION:
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE:
    case CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST:
        return DriverWait::Profiler;
    default:
        return std::nullopt;
    }
}

} // namespace

template <class Record>
void CuptiRecords::addWork(ThreadLog& log, GpuWork work, const Record& record, std::string_view name,
                           std::int64_t made) {
    if (record.start != 0 && record.end != 0) {
        lastStart_ = work.start = timeOf(record.start);
        work.end = timeOf(record.end);
    } else if (!countsUntimedWork) {
        return;
    }
    work.name = log.intern(name);
    work.correlation = record.correlationId;
    work.device = record.deviceId;
    work.stream = record.streamId;
    work.graph = record.graphId;
    work.graphNode = record.graphNodeId;
    if (quirks_.launchesComeLate || (quirks_.graphIdsAreWrong && work.graph != 0)) {
        held_.push_back({work.start != 0 ? work.start : std::max(lastStart_, made), made, work});
    } else {
        log.write(work);
    }
}

template <class Record>
void CuptiRecords::addWait(ThreadLog& log, std::optional<DriverWait::What> what, const Record& record,
                           std::int64_t stream) const {
    // A shorter one has waited for nothing, as when a poll finds its event done.
    constexpr std::int64_t kShortestWait = 10'000;
    if (!what || record.start == 0) return;
    const DriverWait wait{timeOf(record.start), timeOf(record.end), stream, *what};
    if (wait.end - wait.start >= kShortestWait) log.write(wait);
}

void CuptiRecords::addMemory(const CUpti_ActivityMemory3& record, std::int64_t made) {
    if (record.memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE) return;
    const bool allocates = record.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
    const Memory memory{.address = record.address,
                        .size = static_cast<std::int64_t>(record.bytes),
                        .happened = timeOf(record.timestamp),
                        .device = static_cast<std::int16_t>(record.deviceId),
                        .action = allocates ? Memory::DriverAlloc : Memory::DriverFree};
    held_.push_back({memory.happened, made, memory});
}

void CuptiRecords::addCall(ThreadLog& log, const CUpti_ActivityAPI& record) {
    const auto [call, isNew] =
        calls_.try_emplace(static_cast<std::uint64_t>(record.kind) << 32 | record.cbid);
    if (isNew) {
        const std::string_view name =
            cupti.callName(record.kind == CUPTI_ACTIVITY_KIND_RUNTIME ? CUPTI_CB_DOMAIN_RUNTIME_API
                                                                      : CUPTI_CB_DOMAIN_DRIVER_API,
                           record.cbid);
        call->second = launchesGraph(name)   ? Call::GraphLaunch
                       : startsGpuWork(name) ? Call::Launch
                                             : Call::Other;
    }
    // A runtime call and the driver call inside it share an id.
    if (call->second == Call::Other || std::exchange(lastCall_, record.correlationId) == record.correlationId)
        return;
    if (call->second == Call::GraphLaunch && quirks_.graphIdsAreWrong)
        replays_.onLaunch(0, record.correlationId);
    // The middle of the call is the moment that is surest to lie inside its operator.
    const std::uint64_t middle = record.start + (std::max(record.end, record.start) - record.start) / 2;
    if (record.start != 0)
        log.write(protocol::PastLaunch{timeOf(record.start), timeOf(middle), record.correlationId,
                                       record.threadId});
}

void CuptiRecords::add(ThreadLog& log, const CUpti_Activity& activity, std::int64_t made) {
    const auto addCopy = [&](const auto& copy) {
        const bool isPageable = (copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE) !=
                                (copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
        addWork(
            log,
            {.bytes = static_cast<std::int64_t>(copy.bytes), .type = GpuWork::Copy, .isPageable = isPageable},
            copy, copyName(copy.copyKind), made);
    };
    switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
        const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel9&>(activity);
        const GpuWork work{.registers = kernel.registersPerThread,
                           .sharedMemory = static_cast<std::uint32_t>(kernel.staticSharedMemory +
                                                                      kernel.dynamicSharedMemory),
                           .grid = {kernel.gridX, kernel.gridY, kernel.gridZ},
                           .block = {kernel.blockX, kernel.blockY, kernel.blockZ},
                           .type = GpuWork::Kernel};
        return addWork(log, work, kernel, kernel.name != nullptr ? kernel.name : "", made);
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return addCopy(reinterpret_cast<const CUpti_ActivityMemcpy5&>(activity));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return addCopy(reinterpret_cast<const CUpti_ActivityMemcpyPtoP4&>(activity));
    case CUPTI_ACTIVITY_KIND_MEMSET: {
        const auto& memset = reinterpret_cast<const CUpti_ActivityMemset4&>(activity);
        return addWork(log, {.bytes = static_cast<std::int64_t>(memset.bytes), .type = GpuWork::Memset},
                       memset, "Memset", made);
    }
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        return addMemory(reinterpret_cast<const CUpti_ActivityMemory3&>(activity), made);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION: {
        const auto& wait = reinterpret_cast<const CUpti_ActivitySynchronization&>(activity);
        const bool isOfStream = wait.type == CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE;
        return addWait(log, kindOfWait(wait.type), wait, isOfStream ? std::int64_t{wait.streamId} : -1);
    }
    case CUPTI_ACTIVITY_KIND_OVERHEAD: {
        const auto& overhead = reinterpret_cast<const CUpti_ActivityOverhead&>(activity);
        return addWait(log, kindOfWait(overhead.overheadKind), overhead, -1);
    }
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
        return addCall(log, reinterpret_cast<const CUpti_ActivityAPI&>(activity));
    default:
        return;
    }
}

std::int64_t CuptiRecords::release(ThreadLog& log, std::int64_t time) {
    // A call's record is made when it returns, which can be a little after its work has started.
    constexpr std::int64_t kMargin = 20'000'000;
    // One stuck kernel, or a wrong clock, must not hold back all else for ever.
    constexpr std::size_t kMostHeld = 200'000;
    std::ranges::stable_sort(held_, {}, &Held::time);
    const auto firstKept = held_.size() > kMostHeld
                               ? held_.end()
                               : std::ranges::lower_bound(held_, time - kMargin, {}, &Held::time);
    for (auto held = held_.begin(); held != firstKept; ++held) {
        auto* work = std::get_if<GpuWork>(&held->record);
        if (work != nullptr && work->graph != 0 && quirks_.graphIdsAreWrong)
            work->correlation = replays_.correlationOf(work->graph, work->graphNode);
        std::visit([&log](const auto& record) { log.write(record); }, held->record);
    }
    held_.erase(held_.begin(), firstKept);
    for (const Held& held : held_) time = std::min(time, held.made);
    return time;
}

} // namespace vramscope::agent
