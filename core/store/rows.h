// The rows of a recording. Enumerators are stored in .vrs files by number: add new ones at the end.
#pragma once

#include <array>
#include <string>

#include "core/base/id.h"
#include "core/base/time.h"
#include "core/store/late_value.h"

namespace vramscope {

/// For byte counts that the input does not give.
inline constexpr std::int64_t kUnknown = -1;
/// Devices are CUDA's index, or this.
inline constexpr int kCpu = -1;

using StringId = Id<std::string>;
using StackId = Id<struct StackNode>;
using ModuleId = Id<struct Module>;
using TrackId = Id<struct Track>;
using SliceId = Id<struct Slice>;
using GpuWorkId = Id<struct GpuWork>;
using MemoryEventId = Id<struct MemoryEvent>;

/// One frame. A stack is its innermost node, and `parent` leads outwards.
struct StackNode {
    StackId parent;
    StringId file, function;
    std::int32_t line = 0;
};

/// The function of a made-up innermost frame, which says that the frames around it are those of the forward
/// operator, and that the work itself was done in backward.
inline constexpr std::string_view kBackwardFrame = "autograd::Engine::(backward)";

/// What is known about a module. A later row for the same module replaces an earlier one.
struct Module {
    ModuleId id;
    StringId className;
    StringId path;          // As named_modules() spells it: empty for a root, none if unknown.
    StringId rootClassName; // Tells apart the same path in two models.
};

enum class TrackKind : std::uint8_t { Ranges, Modules, Operators, Stream, Runtime, Python, Count };

struct Track {
    TrackKind kind = TrackKind::Operators;
    StringId name;
    std::int32_t device = kCpu;
    std::int64_t number = 0; // The thread or stream.
};

enum class SliceKind : std::uint8_t {
    Operator,
    BackwardNode,
    Range,
    ModuleForward,
    ModuleBackward,
    RuntimeCall, // Into CUDA or HIP.
    PythonCall,
    Count
};

/// Something that a thread spent time in. Slices are in order of their start.
struct Slice {
    Timestamp start = 0;
    StringId name;
    TrackId track;
    SliceId parent;     // The enclosing operator, or for a module the enclosing module.
    SliceId moduleCall; // For an operator: the innermost module slice that it is charged to.
    ModuleId module;    // For a module slice.
    SliceId forward;    // For backward work: the operator whose gradient it computes.
    StackId stack;
    StringId inputs;        // For an operator, as inputs.h describes.
    std::uint16_t lane = 0; // Slices in one lane of a track do not overlap.
    SliceKind kind = SliceKind::Operator;
    LateValue<Timestamp> end{kNever}; // Store::endSlice sets it, and Recording::rangeOf reads it.

    bool isOperator() const { return kind == SliceKind::Operator || kind == SliceKind::BackwardNode; }
    bool isModule() const { return kind == SliceKind::ModuleForward || kind == SliceKind::ModuleBackward; }
};

/// The one backward node that has no forward operator of its own. It takes that of the node before it.
inline bool isAccumulateGrad(std::string_view nodeName) {
    return nodeName.ends_with("AccumulateGrad");
}

enum class GpuWorkKind : std::uint8_t { Kernel, Copy, Memset, Count };

/// In order of start within a lane, but not across streams.
struct GpuWork {
    Timestamp start = 0, end = 0;
    Timestamp launched = kUnknown;
    std::int64_t bytes = 0;
    StringId name;
    TrackId track;
    SliceId op; // The innermost operator around the launch.
    StackId stack;
    std::array<std::int32_t, 3> grid{}, block{};
    std::uint32_t graph = 0; // Not 0 when replayed from a CUDA graph.
    std::uint32_t registers = 0, sharedMemory = 0;
    std::uint16_t lane = 0;
    GpuWorkKind kind = GpuWorkKind::Kernel;
    std::int8_t occupancy = kUnknown; // An estimate, in per cent.
};

/// A device's totals, in block bytes apart from `requested`. Any may be kUnknown.
struct MemoryTotals {
    std::int64_t allocated = kUnknown;
    std::int64_t active = kUnknown; // Also counts freed blocks that another stream still uses.
    std::int64_t reserved = kUnknown;
    std::int64_t requested = kUnknown;

    void raiseTo(const MemoryTotals& other) {
        *this = {std::max(allocated, other.allocated), std::max(active, other.active),
                 std::max(reserved, other.reserved), std::max(requested, other.requested)};
    }
    bool operator==(const MemoryTotals&) const = default;
};

enum class MemoryAction : std::uint8_t {
    Alloc,
    Free,
    FreeRequested, // No longer allocated, but active until FreeCompleted.
    FreeCompleted,
    SegmentAlloc,
    SegmentFree,
    SegmentMap,
    SegmentUnmap,
    OutOfMemory,     // `size` is the request; `address` is the device's free bytes, or 0 if unknown.
    Retry,           // `size` retries since the previous such event.
    ExistingBlock,   // Found allocated; when it was made is unknown.
    ExistingPending, // Found freed but still active.
    ExistingSegment,
    Vanished,        // Found gone; its free was dropped.
    Baseline,        // Starts a description of the device's state. It replaces all segments known before.
    ExistingMapping, // An ExistingSegment that is a piece of an expandable segment.
    CategoryLeft,    // `size` bytes change their category. No total changes.
    CategoryJoined,
    Count
};

/// What a block is for, where the input says.
enum class MemoryCategory : std::uint8_t {
    Unknown,
    Parameter,
    OptimizerState,
    Input,
    Temporary,
    Activation,
    Gradient,
    AutogradDetail,
    Count
};

/// In order of time within a device.
struct MemoryEvent {
    Timestamp time = 0;
    std::uint64_t address = 0;
    std::int64_t size = 0;
    std::int64_t requested = kUnknown;
    std::uint64_t stream = 0;
    MemoryTotals totals; // Afterwards.
    StackId stack;
    SliceId op;
    MemoryEventId origin; // For a free: the event that made the block.
    MemoryAction action = MemoryAction::Alloc;
    MemoryCategory category = MemoryCategory::Unknown;
    /// For a segment or an OOM: the place in Metadata::pools plus one, or 0 for the default pool.
    std::uint16_t pool = 0;

    std::int64_t requestedOrSize() const { return requested != kUnknown ? requested : size; }
    bool makesBlock() const { return action == MemoryAction::Alloc || action == MemoryAction::ExistingBlock; }
    bool endsBlock() const {
        return action == MemoryAction::Free || action == MemoryAction::FreeRequested ||
               action == MemoryAction::Vanished;
    }
};

/// The whole device's use, by every process, as NVML gave it.
struct DeviceUsage {
    Timestamp time = 0;
    std::int64_t used = 0;
};

/// The evidence that ends a step, best first. A recording's steps are those of the best kind that it has.
enum class StepKind : std::uint8_t { Optimizer, Profiler, Backward, ModuleCall, Count };

struct Step {
    TimeRange range;
    StepKind kind = StepKind::Optimizer;
    bool isWhole = true; // False if it was under way at attach, or events were dropped in it.
};

enum class PhaseKind : std::uint8_t { Forward, Backward, Optimizer, Count };

struct Phase {
    TimeRange range;
    PhaseKind kind = PhaseKind::Forward;
};

/// A named moment.
struct Marker {
    Timestamp time = 0;
    StringId name;
};

/// A time in which events were dropped.
struct Gap {
    TimeRange range;
    std::int64_t events = 0;
};

} // namespace vramscope
