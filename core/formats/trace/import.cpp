#include "core/formats/trace/import.h"

#include "core/base/notice_codes.h"
#include "core/formats/trace/flows.h"
#include "core/formats/trace/times.h"
#include "core/store/lane_view.h"
#include "core/torch/collectives.h"

namespace vramscope::trace {
namespace {

/// Adds a row for each kernel that names its collective, and one for each of their groups.
class CollectiveRows {
public:
    explicit CollectiveRows(RecordingBuilder& builder) : builder_(builder) {}

    void add(const WorkCollective& call, const GpuWork& work) {
        Symbols& symbols = builder_.symbols();
        ProcessGroupId& group = groups_[{call.group, call.groupSize}];
        if (!group) {
            // The profiler shortens a long list with "...", which then parses as none.
            const std::string members = rankListText(parseRankList(symbols.text(call.members)));
            group = builder_.store().add(
                ProcessGroup{.size = call.groupSize,
                             .name = call.group ? call.group : symbols.string(""),
                             .description = call.groupDescription,
                             .members = members.empty() ? StringId() : symbols.string(members)});
        }
        const CollectiveKind kind = collectiveKindOf(symbols.text(call.name));
        builder_.store().add(
            Collective{.range = {work.start, work.end},
                       .bytes = call.bytes,
                       .group = group,
                       .name = call.name,
                       .stack = work.stack,
                       .isPointToPoint = kind == CollectiveKind::Send || kind == CollectiveKind::Receive});
    }

private:
    RecordingBuilder& builder_;
    std::map<std::pair<StringId, std::int64_t>, ProcessGroupId> groups_;
};

/// Uses up the trace's work.
void addWork(Trace& trace, Replayed& calls, Timestamp origin, RecordingBuilder& builder) {
    // From late 2022 to February 2024, the profiler wrote the correlation in place of the external id, where
    // it names another operator.
    const bool hasExternalIds = std::any_of(trace.work.begin(), trace.work.end(), [](const Work& work) {
        return work.externalId != work.correlation;
    });
    const Recording& recording = builder.store().current();
    CollectiveRows collectives(builder);
    // Work that has lost its place must be sorted in, and so all of it waits until the end.
    const bool isInOrder =
        std::none_of(trace.work.begin(), trace.work.end(), std::mem_fn(&Work::isMisplaced));
    SlabStock stock;
    for (std::size_t i = 0; i < trace.work.size(); ++i) {
        stock.supplyAt<GpuWork>(i, trace.work.size());
        if (isInOrder && i % kPageRows == 0) builder.gpu().flush();
        if (i % (kHugePage / sizeof(Work)) == 0) trace.work.discardBefore(i);
        const Work& work = trace.work[i];
        GpuWork row = work.row;
        std::int64_t externalId = work.externalId;
        if (const Launch* launch = calls.launches.find(work.correlation)) {
            row.launched = launch->time;
            row.op = launch->op;
            row.stack = launch->stack;
            if (externalId == kNoId) externalId = launch->externalId;
        }
        if (const SliceId* op =
                hasExternalIds && externalId != kNoId ? calls.operators.find(externalId) : nullptr)
            row.op = *op;
        if (row.op && row.launched == kUnknown) {
            row.launched = recording.slices[row.op].start;
            row.stack = recording.slices[row.op].stack;
        }
        const Duration duration = row.end - row.start;
        row.start = work.isMisplaced ? std::max<Timestamp>(0, row.launched) : row.start - origin;
        row.end = row.start + duration;
        builder.gpu().addLinkedWork(row, accelerator(trace.accelerator, work.device), work.stream);
        if (work.collective != 0) collectives.add(trace.collectives[work.collective - 1], row);
    }
}

void explain(const Trace& trace, RecordingBuilder& builder) {
    const Tally& tally = trace.tally;
    if (tally.malformed > 0)
        builder.setNotice("trace_events", {{"trace_events_left_out", {tally.malformed}}});
    if (tally.counterRanges > 0 && trace.work.size() == 0)
        builder.setNotice(notice::kKernels, {{"trace_counters_only"}});
    if (trace.runs.empty() && trace.work.size() == 0) builder.setNotice("trace_empty", {{"trace_empty"}});
}

/// For files that give no totals. The sum of the changes, raised until it is never below 0, is all that is
/// certain.
void writeSums(MemorySpace device, std::span<const MemoryEvent> changes, RecordingBuilder& builder) {
    const auto after = [](std::int64_t total, const MemoryEvent& event) {
        const std::int64_t change = event.action == MemoryAction::Alloc  ? event.size
                                    : event.action == MemoryAction::Free ? -event.size
                                                                         : 0;
        return std::clamp(total + change, -Store::kMaxBytes, Store::kMaxBytes);
    };
    std::int64_t total = 0;
    std::int64_t lowest = 0;
    for (const MemoryEvent& event : changes) lowest = std::min(lowest, total = after(total, event));
    total = -lowest;
    for (MemoryEvent event : changes) {
        event.totals = {.allocated = total = after(total, event)};
        builder.store().add(device, event);
    }
    builder.metadata().devices[device].isLowerBound = true;
    builder.setNotice("trace_totals", {{"trace_no_totals"}});
}

} // namespace

TimeRange prepare(Trace& trace, Metadata& metadata) {
    const auto onDevice = std::find_if(trace.memory.begin(), trace.memory.end(),
                                       [](const MemoryChange& change) { return !change.space.isHost(); });
    if (onDevice != trace.memory.end()) trace.accelerator = onDevice->space.kind;
    for (auto& [space, info] : std::exchange(metadata.devices, {}))
        metadata.devices[accelerator(trace.accelerator, space.index)] = std::move(info);
    linkWorkByFlows(trace);
    WorkerPool helper(1);
    std::future<void> sorting = helper.run([&trace] { sortWork(trace.work); });
    linkBackwardByFlows(trace);
    sorting.get();
    return settleTimes(trace, metadata);
}

std::optional<Duration> unixOffset(const Trace& trace, TimeRange range) {
    constexpr Timestamp kYear2000 = 946'684'800 * kSecond;
    return range.start > kYear2000 ? 0 : trace.baseTime;
}

MemoryChanges importActivity(Trace& trace, Timestamp origin, RecordingBuilder& builder, Progress& progress) {
    Metadata& metadata = builder.metadata();
    metadata.hasOperators = metadata.hasKernels = true;
    explain(trace, builder);
    builder.start();
    builder.store().leaveSlicesUnsketched();
    Replayed calls = replayCalls(trace, origin, builder, progress);
    WorkerPool helper(1);
    helper.run([withCalls = builder.store().snapshot()] { LaneView::sketchSlices(*withCalls); });
    addWork(trace, calls, origin, builder);
    const Timestamp end = builder.store().current().range.end;
    for (const Marker& marker : trace.markers)
        builder.store().add(Marker{std::clamp<Timestamp>(marker.time - origin, 0, end), marker.name});
    builder.finish();
    // The user's own calls of step() say best what a step is.
    if (!builder.store().current().stepsOf(StepKind::Profiler).empty())
        metadata.stepKind = StepKind::Profiler;
    metadata.hasMemory = !calls.memory.empty();
    return std::move(calls.memory);
}

void importMemory(MemorySpace device, std::span<const MemoryEvent> changes, RecordingBuilder& builder) {
    if (changes.empty()) return;
    const auto any = [changes](const auto& test) {
        return std::any_of(changes.begin(), changes.end(), test);
    };
    const bool hasTotals = any([](const MemoryEvent& event) { return event.totals.allocated != kUnknown; });
    const bool hasAddresses = any([](const MemoryEvent& event) {
        return event.address != 0 ||
               (event.action == MemoryAction::OutOfMemory && event.totals.allocated != kUnknown);
    });
    if (!hasTotals || !hasAddresses) builder.metadata().hasLifetimes = false;
    if (!hasTotals) return writeSums(device, changes, builder);
    for (const MemoryEvent& change : changes) {
        if (hasAddresses) {
            builder.memory(device).apply(change);
        } else {
            builder.store().add(device, change);
        }
    }
}

void import(Trace& trace, RecordingBuilder& builder, Progress& progress) {
    const TimeRange range = prepare(trace, builder.metadata());
    if (const auto offset = unixOffset(trace, range)) builder.metadata().startUnixNs = range.start + *offset;
    for (const auto& [device, changes] : importActivity(trace, range.start, builder, progress)) {
        // A baseline makes the curve start with the recording. There is none if the first event is a free,
        // because the total before it was higher than any that the file states.
        const MemoryEvent& first = changes.front();
        builder.memory(device); // A ledger made after this row would restate the device as empty.
        if (first.action == MemoryAction::Alloc && first.totals.allocated >= first.size)
            builder.store().add(device,
                                MemoryEvent{.totals = {.allocated = first.totals.allocated - first.size},
                                            .action = MemoryAction::Baseline});
        importMemory(device, changes, builder);
    }
}

} // namespace vramscope::trace
