#include "capture/agent/torch/cuda_memory_hooks.h"

#include <cstdlib>

#include "capture/agent/python/places.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/first_work.h"
#include "capture/agent/runtime/young_blocks.h"
#include "capture/agent/torch/allocator_lock.h"
#include "capture/agent/torch/census.h"
#include "capture/agent/torch/native_allocator.h"
#include "capture/agent/torch/tasks.h"

namespace vramscope::agent::cuda_memory_hooks {
namespace {

using namespace torch_layout;
using protocol::Memory;
using protocol::Notice;

constexpr const char* kReportUsage = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr const char* kReportOom = "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE";

NativeAllocator allocator;
void (*realInit)(void*, int) = nullptr;
void* const* currentAllocator = nullptr;
const void* allocatorAtInstall = nullptr;

/// Whether the tracker's entries are laid out as we think. In a PyTorch newer than ours, the first reports
/// show it.
enum class Trust { Unproven, Proven, Disproved };
std::atomic<Trust> trust = Trust::Unproven;
std::atomic<bool> hasSkippedEntries = false;

void (*realReportUsage)(void*, std::int64_t, std::size_t, std::size_t, TorchDevice) = nullptr;
void (*realReportOom)(std::int64_t, std::size_t, std::size_t, TorchDevice) = nullptr;
std::atomic<bool> trackerAttached = false;
std::atomic<bool> hasTracker = false; // On every device, which takes a moment longer.

/// What the tracker said about the change whose report comes next on this thread.
thread_local Memory announced;
thread_local bool isAnnounced = false;
/// The new segment that came before it, while the entries are unproven.
thread_local std::optional<Memory> heldSegment;
/// The device whose snapshot comes next, or negative if this thread's snapshots are not ours.
thread_local std::int16_t nextSnapshotDevice = -1;

void record(Memory event) {
    const MemoryMode mode = memoryMode;
    if (mode == MemoryMode::Off || (mode == MemoryMode::Totals && young_blocks::take(event))) return;
    withLog([&event](ThreadLog& log) {
        event.stack = Places::stackOf(log);
        log.write(event);
    });
}

void onTrace(const TraceEntry& entry) {
    // PyTorch goes through the devices in order, but labels each as device 0.
    if (nextSnapshotDevice >= 0)
        return record({.device = nextSnapshotDevice++, .action = Memory::BaselinePoint});
    if (trust == Trust::Disproved) return;
    Memory event{
        .address = entry.address, .size = entry.size, .stream = entry.stream, .device = entry.device};
    if (allocator.entriesNamePools && entry.action >= TraceEntry::SegmentAlloc)
        event.pool = {static_cast<std::uint32_t>(entry.pool[0]), static_cast<std::uint32_t>(entry.pool[1])};
    const auto announce = [&event](Memory::Action action) {
        announced = event;
        announced.requested = event.size;
        announced.action = action;
        isAnnounced = true;
    };
    const auto recordAs = [&event](Memory::Action action) {
        event.action = action;
        if (trust == Trust::Proven) return record(event);
        if (heldSegment || (action != Memory::SegmentAlloc && action != Memory::SegmentMap))
            hasSkippedEntries = true;
        heldSegment = hasSkippedEntries ? std::nullopt : std::optional(event);
    };
    switch (entry.action) {
    case TraceEntry::Alloc:
        return announce(Memory::Alloc);
    case TraceEntry::FreeRequested:
        return announce(Memory::FreeRequested);
    case TraceEntry::FreeCompleted:
        if (isAnnounced && announced.address == entry.address) return announce(Memory::Free);
        return recordAs(Memory::FreeCompleted);
    case TraceEntry::SegmentAlloc:
        python_worker::request(tasks::kCudaCounters); // A retry ends in a new segment or an OOM.
        return recordAs(Memory::SegmentAlloc);
    case TraceEntry::SegmentFree:
        return recordAs(Memory::SegmentFree);
    case TraceEntry::SegmentMap:
        python_worker::request(tasks::kCudaCounters);
        return recordAs(Memory::SegmentMap);
    case TraceEntry::SegmentUnmap:
        return recordAs(Memory::SegmentUnmap);
    case TraceEntry::Snapshot:
        return;
    case TraceEntry::OutOfMemory:
        return announce(Memory::OutOfMemory);
    }
}

void report(Memory event, std::size_t allocated, std::size_t reserved) {
    event.allocated = static_cast<std::int64_t>(allocated);
    event.reserved = static_cast<std::int64_t>(reserved);
    isAnnounced = false;
    record(event);
    if (!trackerAttached && allocator.object != nullptr && memoryMode != MemoryMode::Off)
        python_worker::request(tasks::kCudaBaseline);
}

void reportDisproof() {
    notify(Notice::CudaMemory, {"cuda_unknown_entries"});
}

/// The tracker and the report describe one change, so they must agree.
void judgeEntry(const Memory& reported, std::int64_t size) {
    const bool agrees = isAnnounced && announced.address == reported.address &&
                        announced.device == reported.device &&
                        (announced.action == Memory::Alloc) == (reported.action == Memory::Alloc) &&
                        announced.size > 0 && announced.size <= size;
    trust = agrees ? Trust::Proven : Trust::Disproved;
    if (!agrees) {
        isAnnounced = false;
        emit(protocol::Signal{protocol::Signal::CudaBlocksUnknown});
        return reportDisproof();
    }
    if (heldSegment) record(*heldSegment);
    if (hasSkippedEntries) python_worker::request(tasks::kCudaBaseline);
}

void onReportUsage(void* block, std::int64_t change, std::size_t allocated, std::size_t reserved,
                   TorchDevice device) {
    Memory event{.address = reinterpret_cast<std::uintptr_t>(block),
                 .device = device.index,
                 .action = change > 0 ? Memory::Alloc : Memory::Free};
    if (trust == Trust::Unproven && hasTracker) judgeEntry(event, std::abs(change));
    if (isAnnounced && announced.address == event.address) event = announced;
    event.size = std::abs(change);
    event.deviceType = device.type;
    report(event, allocated, reserved);
    realReportUsage(block, change, allocated, reserved, device);
}

void onReportOom(std::int64_t size, std::size_t allocated, std::size_t reserved, TorchDevice device) {
    Memory event{.device = device.index, .action = Memory::OutOfMemory};
    if (trust == Trust::Proven && isAnnounced && announced.action == Memory::OutOfMemory) event = announced;
    event.size = size;
    event.deviceType = device.type;
    report(event, allocated, reserved);
    python_worker::request(tasks::kCudaCounters);
    realReportOom(size, allocated, reserved, device);
}

/// Lets the tracker see a job's very first allocation, so that no baseline is needed.
void onInit(void* self, int deviceCount) {
    first_work::note(first_work::Sign::Setup);
    const bool isFirst = !allocator.initialized(self);
    realInit(self, deviceCount);
    if (!isFirst || !attachTracker()) return;
    emit(protocol::Signal{protocol::Signal::CudaStartsHere});
    emit(protocol::Fact{protocol::Fact::AllocConf}, sendSettingsVariable());
}

void findNativeAllocator(const Library& c10Cuda) {
    const auto found = NativeAllocator::find(c10Cuda);
    if (!found) return;
    allocator = *found;
    if (allocator.initSlot == nullptr) return;
    realInit = reinterpret_cast<decltype(realInit)>(*allocator.initSlot);
    c10Cuda.overwrite(allocator.initSlot, reinterpret_cast<void*>(onInit));
}

bool redirectReports(const Library& c10, const Library& allocatorLibrary) {
    if (c10.bind(realReportOom, kReportOom))
        allocatorLibrary.redirect(kReportOom, reinterpret_cast<void*>(onReportOom));
    return c10.bind(realReportUsage, kReportUsage) &&
           allocatorLibrary.redirect(kReportUsage, reinterpret_cast<void*>(onReportUsage));
}

support::CacheBypass cacheBypass() {
    return support::cacheBypassIn([](std::string_view name) {
        // The backend is chosen as PyTorch loads, so a later setting means nothing.
        const char* value = allocator.object != nullptr && name.ends_with("_CONF")
                                ? nullptr
                                : std::getenv(std::string(name).c_str());
        return std::string_view(value != nullptr ? value : "");
    });
}

} // namespace

void install(const Library& c10, const Library& c10Cuda, const TorchVersion& version) {
    if (version.isChecked()) trust = Trust::Proven;
    const bool reports = redirectReports(c10, c10Cuda);
    currentAllocator = currentAllocatorIn(c10Cuda);
    if (reports && allocator.object == nullptr && version.mayBeTested() && allocator_lock::install(c10Cuda))
        findNativeAllocator(c10Cuda);
    allocatorAtInstall =
        allocator.object != nullptr || currentAllocator == nullptr ? allocator.object : *currentAllocator;
    if (!reports) {
        notify(Notice::CudaMemory, {"cuda_no_reports"});
    } else if (const auto bypass = cacheBypass(); bypass == support::CacheBypass::AsyncBackend) {
        notify(Notice::CudaMemory, {"cuda_async_backend"});
    } else if (bypass == support::CacheBypass::NoCaching) {
        notify(Notice::CudaMemory, {"cuda_no_caching"});
    } else if (!version.mayBeTested()) {
        notify(Notice::CudaMemory, version.asUnknown("cuda_unknown_torch"));
    } else if (allocator.object == nullptr) {
        notify(Notice::CudaMemory, {"cuda_other_allocator"});
    } else if (trust == Trust::Disproved) {
        reportDisproof();
    }
}

void installForOtherGpu(const Library& c10, const Library& allocatorLibrary, const std::string& name) {
    const bool reports = redirectReports(c10, allocatorLibrary);
    notify(Notice::GpuBuild,
           {reports ? NoticeCode("other_gpu_untried") : NoticeCode("other_gpu_no_reports"), name});
}

const char* sendSettingsVariable() {
    for (const char* variable : support::kAllocConfVariables) {
        if (const char* value = std::getenv(variable)) {
            emit(protocol::Fact{protocol::Fact::AllocConfVariable}, variable);
            return value;
        }
    }
    return "";
}

void noticeReplacement() {
    if (currentAllocator == nullptr || *currentAllocator == allocatorAtInstall) return;
    allocatorAtInstall = *currentAllocator;
    notify(Notice::CudaMemory, {"cuda_allocator_replaced"});
}

bool attachTracker() {
    if (allocator.object == nullptr || *currentAllocator != allocator.object || trust == Trust::Disproved)
        return false;
    // A tracker cannot be removed, so there must only ever be one.
    if (trackerAttached.exchange(true)) return true;
    allocator.attachTracker(allocator.object, onTrace);
    // PyTorch calls its observers once it has released the allocator's mutex, and before it throws.
    if (allocator.attachOomObserver != nullptr)
        allocator.attachOomObserver(allocator.object,
                                    [](auto...) { withoutThrowing(census::onOutOfMemory); });
    hasTracker = true;
    return true;
}

void markSnapshots(bool on) {
    nextSnapshotDevice = on ? 0 : -1;
}

} // namespace vramscope::agent::cuda_memory_hooks
