// What a trace says, before anything is worked out from it. Times are the file's, in
// nanoseconds.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "core/base/pages.h"
#include "core/base/sorting.h"
#include "core/formats/io/unread.h"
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

/// What a metadata event says of a `pid`. Each gives one of the two.
struct ProcessFact {
    Label process;
    StringId name, labels;
};

/// An event whose category does not say what it is. Its process may, which is known only at the end.
struct Span {
    TimeRange range;
    StringId name, category;
    StringId type; // The argument by which a dialect tells its device's tasks apart.
    std::uint32_t thread = 0;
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

/// Sequence numbers count within a thread, and backward work names that thread only by the profiler's number.
struct ForwardThreads {
    std::map<std::uint16_t, std::uint32_t> known;
    std::uint32_t busiest = 0;

    std::uint32_t of(std::uint16_t number) const {
        const auto found = known.find(number);
        return found != known.end() ? found->second : busiest;
    }
};

struct Tally {
    std::int64_t events = 0; // Of any kind.
    std::int64_t malformed = 0;
    std::int64_t counterRanges = 0;
    std::int64_t negativeDurations = 0;
    /// Of the durations' fractions: those with three digits, and those below 0.1.
    std::int64_t longFractions = 0, smallFractions = 0;

    Tally& operator+=(const Tally& other) {
        for (const auto count : {&Tally::events, &Tally::malformed, &Tally::counterRanges,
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
    BigArray<Span> spans;
    std::vector<Marker> markers;
    std::vector<WorkCollective> collectives;
    std::vector<Thread> threads;
    std::vector<ProcessFact> processes;
    /// When the profiler says that it ran.
    std::optional<TimeRange> capture;
    std::optional<Timestamp> baseTime;
    ForwardThreads forwardThreads;
    Tally tally;
    Unread unread;
    /// CUDA, unless the categories, the dialect or the memory events name another.
    DeviceKind accelerator = DeviceKind::Cuda;

    /// Sorts the calls, and adds them as a run.
    void addRun(std::vector<Call> calls) {
        sortNearlySorted(calls, [](const Call& a, const Call& b) { return a.precedes(b); });
        if (!calls.empty()) runs.push_back(std::move(calls));
    }

    /// Gives `change` every StringId, for moving the trace to other strings.
    template <class Change>
    void forEachString(const Change& change) {
        const auto each = [&change](auto&... texts) { (change(texts), ...); };
        for (std::vector<Call>& run : runs) {
            for (Call& call : run) each(call.name, call.callStack, call.inputs);
        }
        for (Work& one : work) each(one.row.name);
        for (Span& span : spans) each(span.name, span.category, span.type);
        for (Marker& marker : markers) each(marker.name);
        for (WorkCollective& call : collectives)
            each(call.name, call.group, call.groupDescription, call.members);
        for (Thread& thread : threads) each(thread.process.text, thread.thread.text, thread.name);
        for (ProcessFact& fact : processes) each(fact.process.text, fact.name, fact.labels);
    }
};

} // namespace vramscope::trace
