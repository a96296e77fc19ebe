#include "capture/agent/torch/cuda_memory_hooks.h"

#include <array>
#include <cstdlib>
#include <functional>

#include "capture/agent/runtime/emitter.h"
#include "capture/agent/torch/layout.h"
#include "capture/elf/symbol_table.h"

namespace vramscope::agent::cuda_memory_hooks {
namespace {

using namespace torch_layout;
using protocol::Memory;
using protocol::Notice;

constexpr const char* kReportUsage = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr const char* kReportOom = "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE";

struct NativeAllocator {
    void* object;
    void (*attachTracker)(void*, std::function<void(const TraceEntry&)>);
    void (*init)(void*, int);
    bool (*initialized)(void*);
} allocator;

void (*realReportUsage)(void*, std::int64_t, std::size_t, std::size_t, TorchDevice) = nullptr;
void (*realReportOom)(std::int64_t, std::size_t, std::size_t, TorchDevice) = nullptr;
Requests requests;
std::atomic<bool> trackerAttached = false;
bool entriesNamePools = false;

/// What the tracker said about the change whose report comes next on this thread.
thread_local Memory announced;
thread_local bool isAnnounced = false;
/// The device whose snapshot comes next, or negative if this thread's snapshots are not ours.
thread_local std::int16_t nextSnapshotDevice = -1;

void record(Memory event) {
    withEventLog([&event](ThreadLog& log) {
        event.stack = log.currentStack();
        log.write(event);
    });
}

void onTrace(const TraceEntry& entry) {
    Memory event{
        .address = entry.address, .size = entry.size, .stream = entry.stream, .device = entry.device};
    if (entriesNamePools && entry.action >= TraceEntry::SegmentAlloc)
        event.pool = {static_cast<std::uint32_t>(entry.pool[0]), static_cast<std::uint32_t>(entry.pool[1])};
    const auto announce = [&event](Memory::Action action) {
        announced = event;
        announced.requested = event.size;
        announced.action = action;
        isAnnounced = true;
    };
    const auto recordAs = [&event](Memory::Action action) {
        event.action = action;
        record(event);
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
        requests.sendRetryCounts(); // A retry ends in a new segment or an OOM.
        return recordAs(Memory::SegmentAlloc);
    case TraceEntry::SegmentFree:
        return recordAs(Memory::SegmentFree);
    case TraceEntry::SegmentMap:
        requests.sendRetryCounts();
        return recordAs(Memory::SegmentMap);
    case TraceEntry::SegmentUnmap:
        return recordAs(Memory::SegmentUnmap);
    case TraceEntry::Snapshot:
        if (nextSnapshotDevice < 0) return;
        // PyTorch goes through the devices in order, but labels each as device 0.
        event.device = nextSnapshotDevice++;
        return recordAs(Memory::BaselinePoint);
    case TraceEntry::OutOfMemory:
        return announce(Memory::OutOfMemory);
    }
}

void report(Memory event, std::size_t allocated, std::size_t reserved) {
    event.allocated = static_cast<std::int64_t>(allocated);
    event.reserved = static_cast<std::int64_t>(reserved);
    isAnnounced = false;
    record(event);
    if (!trackerAttached && allocator.object != nullptr && !isPaused) requests.sendBaseline();
}

void onReportUsage(void* block, std::int64_t change, std::size_t allocated, std::size_t reserved,
                   TorchDevice device) {
    Memory event{.address = reinterpret_cast<std::uintptr_t>(block),
                 .device = device.index,
                 .action = change > 0 ? Memory::Alloc : Memory::Free};
    if (isAnnounced && announced.address == event.address) event = announced;
    event.size = std::abs(change);
    report(event, allocated, reserved);
    realReportUsage(block, change, allocated, reserved, device);
}

void onReportOom(std::int64_t size, std::size_t allocated, std::size_t reserved, TorchDevice device) {
    Memory event{.device = device.index, .action = Memory::OutOfMemory};
    if (isAnnounced && announced.action == Memory::OutOfMemory) event = announced;
    event.size = size;
    report(event, allocated, reserved);
    requests.sendRetryCounts();
    realReportOom(size, allocated, reserved, device);
}

/// Lets the tracker see a job's very first allocation, so that no baseline is needed.
void onInit(void* self, int deviceCount) {
    const bool isFirst = !allocator.initialized(self);
    allocator.init(self, deviceCount);
    if (!isFirst || !attachTracker()) return;
    emit(protocol::Signal{protocol::Signal::CudaStartsHere});
    const char* settings = std::getenv("PYTORCH_CUDA_ALLOC_CONF");
    if (settings == nullptr) settings = std::getenv("PYTORCH_ALLOC_CONF");
    emit(protocol::Fact{protocol::Fact::AllocConf}, settings != nullptr ? settings : "");
}

/// The methods are not exported and their slots move between releases. So we take their addresses from the
/// file's symbol table, and trust one only if the allocator in use has it in its vtable.
void findNativeAllocator(const Library& c10Cuda) {
    void** current = nullptr;
    if (!c10Cuda.bind(current, "_ZN3c104cuda20CUDACachingAllocator9allocatorE") || *current == nullptr)
        return;
    void** vtable = *static_cast<void***>(*current);
    const elf::SymbolTable symbols(c10Cuda.path());
    const auto slotOf = [&](const std::string& method) -> void** {
        constexpr int kMaxSlots = 128;
        const auto offset = symbols.functionStartingWith(
            "_ZN3c104cuda20CUDACachingAllocator6Native22NativeCachingAllocator" + method);
        for (int i = 0; offset && i < kMaxSlots && c10Cuda.contains(vtable + i); ++i) {
            if (reinterpret_cast<std::uintptr_t>(vtable[i]) == c10Cuda.base() + *offset) return vtable + i;
        }
        return nullptr;
    };
    void** tracker = slotOf("27attachAllocatorTraceTrackerE");
    void** init = slotOf("4initEi");
    void** initialized = slotOf("11initializedEv");
    if (tracker == nullptr) return;
    // The function that fills in an entry gained a pair of numbers when the entry did.
    entriesNamePools = symbols.hasFunction(
        "_ZN3c104cuda20CUDACachingAllocator6Native22DeviceCachingAllocator12record_traceE", "St4pairIyyE");
    allocator.attachTracker = reinterpret_cast<decltype(allocator.attachTracker)>(*tracker);
    allocator.object = *current;
    if (init == nullptr || initialized == nullptr) return;
    allocator.init = reinterpret_cast<decltype(allocator.init)>(*init);
    allocator.initialized = reinterpret_cast<decltype(allocator.initialized)>(*initialized);
    c10Cuda.overwrite(init, reinterpret_cast<void*>(onInit));
}

/// The setting that bypasses the native caching allocator, or nothing.
std::string whyNotCached() {
    const auto valueOf = [](const char* name) {
        return std::string_view(std::getenv(name) != nullptr ? std::getenv(name) : "");
    };
    for (const char* name : {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"}) {
        if (allocator.object == nullptr && valueOf(name).find("cudaMallocAsync") != std::string_view::npos)
            return "the cudaMallocAsync backend";
    }
    return valueOf("PYTORCH_NO_CUDA_MEMORY_CACHING") == "1" ? "PYTORCH_NO_CUDA_MEMORY_CACHING" : "";
}

} // namespace

void install(const Library& c10, const Library& c10Cuda, const TorchVersion& version, Requests newRequests) {
    requests = newRequests;
    if (allocator.object == nullptr && version.isChecked()) findNativeAllocator(c10Cuda);
    const bool reports = c10.bind(realReportUsage, kReportUsage) && c10.bind(realReportOom, kReportOom) &&
                         c10Cuda.redirect(kReportUsage, reinterpret_cast<void*>(onReportUsage)) &&
                         c10Cuda.redirect(kReportOom, reinterpret_cast<void*>(onReportOom));
    if (!reports) {
        allocator.object = nullptr;
        emit(Notice{Notice::CudaMemory},
             "No CUDA memory: this PyTorch's allocator reports nothing that can be hooked.");
    } else if (const std::string cause = whyNotCached(); !cause.empty()) {
        emit(Notice{Notice::CudaMemory},
             "No CUDA memory: with " + cause + ", PyTorch does not report its allocations.");
    } else if (!version.isChecked()) {
        emit(Notice{Notice::CudaMemory},
             "No CUDA segments, streams or active bytes: " + version.whyUnknown() + ".");
    } else if (allocator.object == nullptr) {
        emit(Notice{Notice::CudaMemory},
             "CUDA memory is partial or missing: the job does not use PyTorch's native allocator, or "
             "libc10_cuda.so has no symbol table.");
    }
}

bool attachTracker() {
    if (allocator.object == nullptr) return false;
    // A tracker cannot be removed, so there must only ever be one.
    if (!trackerAttached.exchange(true)) allocator.attachTracker(allocator.object, onTrace);
    return true;
}

void markSnapshots(bool on) {
    nextSnapshotDevice = on ? 0 : -1;
}

} // namespace vramscope::agent::cuda_memory_hooks
