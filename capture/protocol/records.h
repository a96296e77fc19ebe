// The records that the agent writes to the ring. Each is a header, one payload struct and optional text.
// Any change to a layout in this folder needs a new kVersion.
#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "capture/protocol/plan.h"

namespace vramscope::protocol {

inline constexpr std::uint32_t kVersion = 10;

/// In nanoseconds, or 0 if there is no such clock. Every record has the default one's time.
inline std::int64_t now(clockid_t clock = CLOCK_MONOTONIC) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000'000LL + time.tv_nsec;
}

enum class Kind : std::uint16_t {
    Unpublished,
    String,
    StackNode,
    ModuleCall,
    ModuleName,
    ModuleGone,
    ThreadName,
    Fact,
    Notice,
    Signal,
    Gap,
    CallBegin,
    CallEnd,
    Memory,
    Device,
    Launch,
    GpuWork,
    StepEdge,
    Marker,
    Rank,
    Usage,
    ThreadEnd,
    PastLaunch,
    GpuProgress,
    CensusPoint,
    HeapPart,
    HeapEnd,
    FoundOwner,
    FoundBlock,
    Share,
    CensusEnd,
    HostSample,
    Interlude,
    LineOrigin,
    Tensors,
    CudaCall,
    CudaCallEnd,
    NvtxRange,
    GraphNode,
    DriverWait,
    Counters,
    CollectiveLog,
    PythonThread,
    ThreadDump,
    ThreadState,
    StackSample,
    CpuBlock,
    CpuFree,
    Budget,
    Sampling,
    YoungTotals,
    OperatorBegin,
    OperatorEnd,
};

template <class Payload>
std::string_view bytesOf(const Payload& payload) {
    return {reinterpret_cast<const char*>(&payload), sizeof payload};
}

// Strings, stack nodes and module calls are defined once, and then named by id. 0 means none.

struct String { // text: the string
    static constexpr Kind kKind = Kind::String;
    std::uint32_t id;
};

struct StackNode {
    static constexpr Kind kKind = Kind::StackNode;
    std::uint32_t id, parent, file, function;
    std::int32_t line;
};

/// One link in the chain of modules that are being called.
struct ModuleCall {
    static constexpr Kind kKind = Kind::ModuleCall;
    std::uint64_t address;
    std::uint32_t id, parent, className, unused;
};

struct ModuleName { // text: the path from named_modules()
    static constexpr Kind kKind = Kind::ModuleName;
    std::uint64_t address;
    std::uint32_t className, rootClassName;
    std::uint32_t shownClassName, unused; // torch.compile's wrapper shows as the module that it wraps.
};

struct ModuleGone {
    static constexpr Kind kKind = Kind::ModuleGone;
    std::uint64_t address;
};

struct ThreadName { // text: the name
    static constexpr Kind kKind = Kind::ThreadName;
    std::uint32_t isMain;
};

struct ThreadEnd {
    static constexpr Kind kKind = Kind::ThreadEnd;
    std::uint32_t unused;
};

struct Fact { // text: the value
    static constexpr Kind kKind = Kind::Fact;
    enum Key : std::uint32_t { PythonVersion, TorchVersion, CuptiVersion, AllocConf, AllocConfVariable } key;
};

/// Why a feature is off or inexact. Empty text withdraws the topic's notice.
struct Notice { // text: a PackedNotice
    static constexpr Kind kKind = Kind::Notice;
    enum Topic : std::uint32_t {
        Operators,
        Backward,
        Stacks,
        CpuMemory,
        CudaMemory,
        Kernels,
        Inputs,
        Nvml,
        Heap,
        GpuBuild,
        Finalize,
        Closed,
        Census,
        Graphs,
        Names,
        Threads,
        Budget,
        Count
    } topic;
};

struct Signal {
    static constexpr Kind kKind = Kind::Signal;
    enum What : std::uint32_t {
        Ready,           // The state at attach has been sent; the recording starts here.
        Heartbeat,       // Time has passed, and a batch of GPU records is complete.
        OperatorsOn,     // From here on, having no operators means that none ran.
        KernelsOn,       // The same for kernels.
        AttachedLate,    // The job was running before the capture.
        HasOptimizer,    // The job has made an optimizer, so its steps are worth waiting for.
        TorchStartsHere, // Hooks were in place before the first tensor.
        CudaStartsHere,  // The CUDA allocator is tracked from its creation.
        Resumed,         // Events were left out until now. Baselines follow.
        InterpreterExits,
        ExitsWell,         // With status 0.
        JobFailed,         // Says the Python package, on an exception.
        LaunchesComeLate,  // As PastLaunch, because torch.profiler has kept CUPTI's callbacks.
        CudaBlocksUnknown, // From here on, only the allocator's totals can be trusted.
        HangsUp,           // Without this, it is the job that has closed our socket.
        ProcessIsGone,     // Says the host.
    } what;
};

/// Records were dropped between `since` and this record.
struct Gap {
    static constexpr Kind kKind = Kind::Gap;
    std::int64_t since;
    std::uint64_t count;
};

enum class Scope : std::uint8_t { Operator, BackwardNode, Range };

struct CallBegin {
    static constexpr Kind kKind = Kind::CallBegin;
    std::uint64_t cookie;  // Pairs the call with its end, which may come from another thread.
    std::int64_t sequence; // Autograd's sequence number, or -1.
    std::uint64_t owner;   // The autograd thread of `sequence`; for an optimizer's range, the optimizer.
    std::uint32_t name, stack, moduleCall;
    std::uint32_t inputs; // A string: for each argument "c10::Half[4,8,]", a value or nothing, and then ", ".
    Scope scope;
    std::uint8_t startsOutermostModule;
    std::uint8_t jumpsBack; // For an optimizer's range: it stands above the one before in the job's loop.
    std::array<std::uint8_t, 5> unused;
};

struct CallEnd {
    static constexpr Kind kKind = Kind::CallEnd;
    std::uint64_t cookie;
    Scope scope;
    std::array<std::uint8_t, 7> unused;
};

/// Some arguments of the thread's innermost operator, just after it began, or its results just before it
/// ends.
struct Tensors { // text: an array of Tensor
    static constexpr Kind kKind = Kind::Tensors;
    struct Tensor {
        std::uint64_t address; // Of its storage.
        std::uint32_t layout;  // A string, as core/torch/tensor_layouts.h describes.
        std::int8_t deviceType, device;
        std::uint8_t position, needsGradient;
    };
    std::uint32_t areResults, unused;
};

struct Memory {
    static constexpr Kind kKind = Kind::Memory;
    static constexpr std::int16_t kCpu = -1;
    enum Action : std::uint8_t {
        Alloc,
        Free,
        FreeRequested, // Freed, but another stream still uses it until FreeCompleted.
        FreeCompleted,
        SegmentAlloc,
        SegmentFree,
        SegmentMap,
        SegmentUnmap,
        OutOfMemory,   // `address` is the device's free bytes, or 0 if unknown.
        RetryCount,    // `size` is the allocator's own counter.
        BaselinePoint, // The baseline that follows describes this moment.
        BaselineStart, // Or the time from here to its end. It may list blocks that were freed meanwhile.
        BaselineSegment,
        BaselineMapping, // A piece of an expandable segment.
        BaselineBlock,
        BaselinePendingBlock,
        BaselineEnd,
        BaselineFailed,
        IsParameter, // Of a block in the last baseline.
        IsOptimizerState,
        DriverAlloc, // cudaMalloc in a job without PyTorch; `happened` is its time.
        DriverFree,
        LibraryAlloc, // From the driver, beside PyTorch. On the CPU it is pinned. Its stack ends in the
                      // library.
        LibraryFree,
        PinnedTotals, // Of PyTorch's cache of pinned memory.
        YoungBlock,   // Made between a budget's samples. So far it has counted in YoungTotals.
        YoungPendingBlock,
        Count
    };
    std::uint64_t address = 0;
    std::int64_t size = 0;
    std::int64_t requested = -1;
    std::uint64_t stream = 0;
    std::int64_t allocated = -1, reserved = -1; // The allocator's totals afterwards, where it gives them.
    std::int64_t happened = 0;
    std::array<std::uint32_t, 2> pool{}; // Of a segment or an OOM. The default pool is (0, 0).
    std::uint32_t stack = 0;
    std::int16_t device = kCpu;
    Action action = Alloc;
    std::int8_t deviceType = 1; // As c10::DeviceType, in which this is CUDA. Not for the CPU.
};

/// The capture has a budget. It starts with a sample.
struct Budget {
    static constexpr Kind kKind = Kind::Budget;
    double percent;
    std::uint32_t stepsAreGiven, unused;
};

/// A sample begins or ends. Unless it ends, the host has just been told of all young blocks.
struct Sampling {
    static constexpr Kind kKind = Kind::Sampling;
    std::uint32_t isOn;
};

/// What the blocks add up to that were made between samples and have not been listed.
struct YoungTotals {
    static constexpr Kind kKind = Kind::YoungTotals;
    struct Level {
        std::int64_t allocated, active, requested;
    };
    Level now, most; // The extremes are those since the last such record.
    std::int64_t least;
    std::int64_t allocated, reserved, mostReserved; // Of all blocks, where the allocator gives them. Or -1.
    std::int16_t device;
    std::int8_t deviceType;
    std::array<std::uint8_t, 5> unused;
};

struct Device { // text: the product name
    static constexpr Kind kKind = Kind::Device;
    std::int64_t index, capacity;
    std::array<std::uint8_t, 16> uuid;
    /// Their number, and the threads, blocks, registers, shared memory and reserved shared memory of one. 0
    /// if unknown.
    std::array<std::int32_t, 6> multiprocessors;
};

/// A CUDA call that starts GPU work, written by the calling thread.
struct Launch {
    static constexpr Kind kKind = Kind::Launch;
    std::uint32_t correlation, stack, name;
};

/// Another CUDA call that can take long.
struct CudaCall {
    static constexpr Kind kKind = Kind::CudaCall;
    std::uint32_t name, stack;
};

/// Of the thread's latest Launch or CudaCall.
struct CudaCallEnd {
    static constexpr Kind kKind = Kind::CudaCallEnd;
    std::uint32_t unused;
};

struct NvtxRange {
    static constexpr Kind kKind = Kind::NvtxRange;
    std::uint64_t id; // Pairs a start with its end. It is 0 for the thread's own stack of ranges.
    std::uint32_t name, stack;
    std::uint32_t domain; // Each has a stack of its own.
    std::uint32_t isEnd;
};

/// The thread has added a node to a CUDA graph that it captures, or the node is a copy of `original`.
struct GraphNode {
    static constexpr Kind kKind = Kind::GraphNode;
    std::uint64_t node, original;
    std::uint32_t stack, unused;
};

struct DriverWait {
    static constexpr Kind kKind = Kind::DriverWait;
    std::int64_t start, end, stream;
    enum What : std::uint32_t { Stream, Event, Device, FullQueue, Loading, Profiler } what;
    std::uint32_t unused;
};

/// PyTorch's flight recorder, as the JSON that it makes. Each request gets a last part with no text.
struct CollectiveLog { // text: the next bytes
    static constexpr Kind kKind = Kind::CollectiveLog;
    std::uint32_t offset, total; // In one backend's text.
};

struct PythonThread { // text: its name in the threading module
    static constexpr Kind kKind = Kind::PythonThread;
    std::uint32_t thread;
};

/// The same, told afterwards by any thread. The host finds the operator that ran then.
struct PastLaunch {
    static constexpr Kind kKind = Kind::PastLaunch;
    std::int64_t start, middle;
    std::uint32_t correlation, thread;
};

struct GpuProgress {
    static constexpr Kind kKind = Kind::GpuProgress;
    std::int64_t completeBefore; // All work that was launched before this time has been sent.
};

struct GpuWork {
    static constexpr Kind kKind = Kind::GpuWork;
    enum Type : std::uint32_t { Kernel, Copy, Memset, Count };
    std::int64_t start, end, bytes; // The times are 0 if CUPTI could not take them.
    std::uint64_t graphNode;
    std::uint32_t name, correlation, device, stream, graph, registers, sharedMemory;
    std::array<std::int32_t, 3> grid, block;
    Type type;
    std::uint32_t isPageable, unused;
};

/// Between a step's end and the next one's beginning, the agent switches its sources.
struct StepEdge {
    static constexpr Kind kKind = Kind::StepEdge;
    std::int64_t done;
    Steps onDemand;
    enum Side : std::uint8_t { End, Begin } side;
    Sources sources;            // Of the next step.
    std::uint8_t isGiven;       // By vramscope.step().
    std::uint8_t isProvisional; // An end with the same number may replace it.
    std::uint32_t unused;
    std::int64_t
        cost; // Under a budget: the job's time that the capture has taken so far, by its own measure.
};

/// Something that the thread has just finished, and that no operator shows. Saving is only a glimpse of its
/// stack.
struct Interlude {
    static constexpr Kind kKind = Kind::Interlude;
    std::int64_t since;
    std::uint32_t stack;
    enum What : std::uint32_t { Collection, GraphCapture, Saving } what;
};

/// Where the lines of a generated file come from, from `firstLine` on.
struct LineOrigin { // text: a traceback as Python prints it, or nothing
    static constexpr Kind kKind = Kind::LineOrigin;
    std::uint32_t file;
    std::int32_t firstLine;
};

struct Marker { // text: its name
    static constexpr Kind kKind = Kind::Marker;
    std::uint32_t unused;
};

/// As torch.distributed gives them.
struct Rank {
    static constexpr Kind kKind = Kind::Rank;
    std::int64_t rank, worldSize;
};

/// A sample from NVML, which the host puts among the agent's records.
struct Usage {
    static constexpr Kind kKind = Kind::Usage;
    std::int64_t device, time, total, used;
};

/// The same for NVML's counters.
struct Counters { // text: a DeviceCounters row, with its time on the agent's clock
    static constexpr Kind kKind = Kind::Counters;
    std::int64_t device;
};

// The host reads the job's threads itself. Its strings and stack nodes have ids from this one on.
inline constexpr std::uint32_t kFirstIdOfHost = 1U << 31;

struct ThreadDump {
    static constexpr Kind kKind = Kind::ThreadDump;
    std::int64_t time, quiet, usualStep, gilHeld;
};

/// Of the latest dump.
struct ThreadState {
    static constexpr Kind kKind = Kind::ThreadState;
    std::int32_t worker, thread;
    std::uint32_t name, waitsOn, stack;
    std::uint8_t wait, loop, isMain, holdsGil;
};

struct StackSample {
    static constexpr Kind kKind = Kind::StackSample;
    std::int64_t start, end;
    std::int32_t worker, thread;
    std::uint32_t stack;
    std::uint16_t wait, holdsGil;
};

/// A sample from /proc.
struct HostSample {
    static constexpr Kind kKind = Kind::HostSample;
    std::int64_t time, resident, anonymous, workers;
};

/// A census describes this moment. Its graph follows, some time later.
struct CensusPoint {
    static constexpr Kind kKind = Kind::CensusPoint;
    std::int64_t pause; // For which it held the job, up to now.
    std::uint32_t serial;
    CensusReason reason;
};

struct HeapPart { // text: the next bytes of one of the arrays in heap_graph.h
    static constexpr Kind kKind = Kind::HeapPart;
    std::uint32_t section;
};

/// Answers each request for a census, and each OOM.
struct HeapEnd {
    static constexpr Kind kKind = Kind::HeapEnd;
    std::uint64_t bytes; // Of all parts. 0 if there is no graph.
    std::int64_t objects;
    std::int64_t skipped; // Tuples and dicts that seemed to be plain data, and were not read to their end.
    std::uint32_t serial, isWhole;
};

// The host makes the next four of a graph, and puts them among the agent's records in its place.

struct FoundOwner { // text: its path, container, other holders and shapes, each with a NUL at its end
    static constexpr Kind kKind = Kind::FoundOwner;
    std::int64_t graphNodes, items, bound;
    std::uint32_t kind, isShared;
};

/// Of the latest owner.
struct FoundBlock {
    static constexpr Kind kKind = Kind::FoundBlock;
    std::uint64_t address;
    std::int64_t bytes, viewedBytes;
    std::int32_t space, tensors;
    std::uint64_t isOnlyFreedWithIt;
};

struct Share { // text: a process's name
    static constexpr Kind kKind = Kind::Share;
    std::int64_t bytes, pid;
    std::int32_t space;
    std::uint32_t kind;
};

struct CensusEnd {
    static constexpr Kind kKind = Kind::CensusEnd;
    std::int64_t objects, skipped;
    std::uint32_t serial, isWhole;
};

static_assert(sizeof(StackNode) == 20 && sizeof(ModuleCall) == 24 && sizeof(ModuleName) == 24);
static_assert(sizeof(Tensors::Tensor) == 16);
static_assert(sizeof(CallBegin) == 48 && sizeof(CallEnd) == 16 && sizeof(Memory) == 72);
static_assert(sizeof(Gap) == 16 && sizeof(Device) == 56 && sizeof(Launch) == 12 && sizeof(GpuWork) == 96);

} // namespace vramscope::protocol
