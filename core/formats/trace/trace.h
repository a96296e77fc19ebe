// What a torch.profiler trace says, before anything is worked out from it. Times are the file's, in
// nanoseconds.
#pragma once

#include <optional>
#include <vector>

#include "core/base/pages.h"
#include "core/store/tables/tables.h"

namespace vramscope::trace {

inline constexpr std::int64_t kNoId = std::numeric_limits<std::int64_t>::min();

/// A `pid` or `tid`: a number, however it was spelled, or else text.
struct Label {
    std::int64_t number = 0;
    StringId text;
    auto operator<=>(const Label&) const = default;
};

struct Thread {
    Label process, thread;
    StringId name;
};

/// Of calls with the same times, the earlier kind encloses the later.
enum class CallKind : std::uint8_t { Python, Range, Operator, Launch, Memory };

/// Something that happened on a CPU thread.
struct Call {
    Timestamp start = 0, end = 0;
    std::int64_t externalId = kNoId;
    /// An operator's sequence number, a launch's correlation, or a memory event's place in Trace::memory.
    std::int64_t number = kNoId;
    StringId name;      // None for a launch that only a flow shows.
    StringId callStack; // Of an operator, in files from 2021.
    StringId inputs;
    std::uint32_t thread = 0;
    std::uint16_t forwardThread = 0; // For backward work: the profiler's own number for its forward thread.
    CallKind kind = CallKind::Operator;

    /// The order in which calls nest. What takes place inside an operator comes after all that start with it.
    bool precedes(const Call& other) const {
        if (start != other.start) return start < other.start;
        if (kind >= CallKind::Launch || other.kind >= CallKind::Launch) return kind < other.kind;
        return end != other.end ? end > other.end : kind < other.kind;
    }
};

/// What a communication kernel's arguments say.
struct WorkCollective {
    StringId name, group, groupDescription, members;
    std::int64_t bytes = kUnknown, groupSize = kUnknown;
};

struct Work {
    GpuWork row;
    std::int64_t stream = 0;
    std::int64_t correlation = kNoId;
    std::int64_t externalId = kNoId;
    std::uint32_t thread = 0;
    std::int16_t device = 0;
    bool isMisplaced = false;     // Only its duration counts.
    std::uint32_t collective = 0; // Its place in Trace::collectives plus one, or 0.
};

struct MemoryChange {
    std::uint64_t address = 0;
    std::int64_t bytes = 0; // Negative for a free.
    std::int64_t allocated = kUnknown, reserved = kUnknown;
    MemorySpace space;
    bool isOom = false;
};

/// One end of an arrow: from a launch to its GPU work, or from a forward operator to its backward.
struct FlowEnd {
    Timestamp time = 0;
    std::int64_t id = 0;
    std::uint32_t thread = 0;
    bool isStart = false;
    bool isToBackward = false;
};

struct Tally {
    std::int64_t events = 0; // Of any kind.
    std::int64_t malformed = 0;
    std::int64_t foreign = 0; // Of kinds that torch.profiler does not write.
    std::int64_t counterRanges = 0;
    std::int64_t negativeDurations = 0;
    /// Of the durations' fractions: those with three digits, and those below 0.1.
    std::int64_t longFractions = 0, smallFractions = 0;

    Tally& operator+=(const Tally& other) {
        for (const auto count : {&Tally::events, &Tally::malformed, &Tally::foreign, &Tally::counterRanges,
                                 &Tally::negativeDurations, &Tally::longFractions, &Tally::smallFractions})
            this->*count += other.*count;
        return *this;
    }
};

struct Trace {
    /// Each is sorted, and they are in the order of the file.
    std::vector<std::vector<Call>> runs;
    BigArray<Work> work;
    BigArray<MemoryChange> memory;
    BigArray<FlowEnd> flows;
    std::vector<WorkCollective> collectives;
    std::vector<Thread> threads;
    /// When the profiler says that it ran.
    std::optional<TimeRange> capture;
    std::optional<Timestamp> baseTime;
    Tally tally;
    /// Only memory events say what kind of device it is. prepare() sets this from them.
    DeviceKind accelerator = DeviceKind::Cuda;
};

} // namespace vramscope::trace
