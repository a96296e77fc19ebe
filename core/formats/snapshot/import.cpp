#include "core/formats/snapshot/import.h"

#include "core/base/notice_codes.h"
#include "core/formats/snapshot/block_sizes.h"
#include "core/ingest/event_relay.h"
#include "core/ingest/stack_phases.h"
#include "core/torch/allocator_rules.h"

namespace vramscope::snapshot {
namespace {

/// The events give up their memory as the rows take theirs.
constexpr std::size_t kDiscardStride = SlabArray<Event>::kRowsInSlab / 8;

void describeState(MemoryLedger& ledger, Timestamp time, const std::vector<MemoryEvent>& state) {
    ledger.markBaselinePoint(time);
    for (const MemoryEvent& row : state) ledger.addToBaseline(row);
    ledger.endBaseline(time, true);
    ledger.countBlocks();
}

void explain(RecordingBuilder& builder, MemorySpace device, const History& history, const Rewound& rewound,
             const BlockSizes& sizes) {
    const std::string label = spaceKey(device);
    if (rewound.conflicts > 0)
        builder.setNotice("snapshot_conflicts " + label,
                          {{"snapshot_conflicts", {label, rewound.conflicts}}});
    if (!sizes.areRebuilt) builder.setNotice("snapshot_sizes " + label, {{"snapshot_other_sizes", {label}}});
    if (sizes.homeless > 0)
        builder.setNotice("snapshot_segments " + label, {{"snapshot_unlisted_segments", {label}}});
    if (history.size() <= 1 && rewound.initialState.empty() && history.allocations() == 0)
        return; // The job never used the device.
    // A history of one event is what recording only the state leaves behind.
    if (history.size() <= 1) {
        builder.setNotice("snapshot_history " + label, {{"snapshot_no_history", {label}}});
    } else if (!rewound.initialState.empty()) {
        std::vector<Notice> notices{Notice("snapshot_starts_late", {label})};
        if (sizes.guessed > 0)
            notices.push_back(
                {"snapshot_unknown_padding", {sizes.guessed * kLargestSmallBlock, sizes.guessed}});
        builder.setNotice("snapshot_history " + label, std::move(notices));
    }
}

std::pair<Rewound, BlockSizes> rewindAndSize(const Snapshot& snapshot, int device, const History& history) {
    const auto rewindAll = [&] { return rewind(snapshot, snapshot.devices.at(device), history); };
    if (device == Snapshot::kPinned) {
        const Rewound rewound = rewindAll();
        return {rewound, pinnedBlockSizes(history, rewound)};
    }
    const AllocatorSettings settings = snapshot.settings.value_or(AllocatorSettings());
    WorkerPool helper(1);
    std::future<Rewound> rewinding = helper.run(rewindAll);
    std::optional<BlockSizes> sizes = guessBlockSizes(history, settings);
    Rewound rewound = rewinding.get();
    if (!sizes || !isConfirmed(*sizes, history, rewound))
        sizes = rebuildBlockSizes(history, rewound, settings);
    return {std::move(rewound), std::move(*sizes)};
}

/// An end without a start has no length, and a start without an end lasts.
std::vector<std::pair<TimeRange, StringId>> pairUp(std::vector<Annotation> annotations) {
    std::stable_sort(annotations.begin(), annotations.end(),
                     [](const auto& a, const auto& b) { return a.unixTime < b.unixTime; });
    std::vector<std::pair<TimeRange, StringId>> ranges;
    std::map<StringId, std::vector<std::size_t>> open;
    for (const Annotation& annotation : annotations) {
        std::vector<std::size_t>& starts = open[annotation.name];
        if (annotation.isStart || starts.empty()) {
            starts.push_back(ranges.size());
            ranges.push_back({{annotation.unixTime, kNever}, annotation.name});
        }
        if (annotation.isStart) continue;
        ranges[starts.back()].first.end = annotation.unixTime;
        starts.pop_back();
    }
    return ranges;
}

/// Annotations have a ring buffer of their own, so they can be older than the history.
void addAnnotations(const Snapshot& snapshot, Timestamp origin, RecordingBuilder& builder) {
    Store& store = builder.store();
    const Timestamp historyEnd = store.current().range.end;
    // An annotation long after the last event would squeeze the curves into a corner.
    const Timestamp latest = 2 * historyEnd + kSecond;
    builder.symbols().nameThread(0, "annotations");
    for (const auto& [range, name] : pairUp(snapshot.annotations)) {
        const Timestamp start = std::max<Timestamp>(0, range.start - origin);
        if (range.end < origin || start > latest) continue;
        const Timestamp end =
            range.end == kNever ? std::max(start, historyEnd) : std::min(range.end - origin, latest);
        const TrackId track = builder.symbols().threadTrack(TrackKind::Ranges, 0);
        store.endSlice(store.add(Slice{.start = start,
                                       .name = name,
                                       .track = track,
                                       .lane = store.freeLane(track, start),
                                       .kind = SliceKind::Range}),
                       end);
    }
}

} // namespace

std::optional<TimeRange> spanOf(const Snapshot& snapshot, const Device& device) {
    const auto timeAt = [&](std::size_t position) {
        return snapshot.events[device.history[position]].unixTime;
    };
    std::size_t first = 0, end = device.history.size();
    while (first < end && timeAt(first) <= 0) ++first;
    if (first == end) return std::nullopt;
    while (timeAt(end - 1) <= 0) --end;
    return TimeRange{timeAt(first), std::max(timeAt(first), timeAt(end - 1))};
}

std::optional<TimeRange> spanOf(const Snapshot& snapshot) {
    std::optional<TimeRange> all;
    for (const auto& [index, device] : snapshot.devices) {
        if (const auto span = spanOf(snapshot, device)) all = all ? all->united(*span) : *span;
    }
    return all;
}

bool replay(Snapshot& snapshot, int device, const Placement& placement, RecordingBuilder& builder,
            Progress& progress) {
    const Device& source = snapshot.devices.at(device);
    progress.begin("Analysing", source.history.size());
    const History history(snapshot, source);
    const auto [rewound, sizes] = rewindAndSize(snapshot, device, history);
    const MemorySpace space = snapshot.spaceOf(device);
    explain(builder, space, history, rewound, sizes);

    MemoryLedger& ledger = builder.memory(space);
    describeState(ledger, placement.start, sizes.initialState);
    const auto* blockSize = sizes.ofAllocations.begin();
    Timestamp time = placement.start;
    // Whoever adjusts the events may read the store.
    EventRelay relay(builder.store(), space);
    if (!placement.adjust) ledger.writeThrough(&relay);
    // A row that is copied just after it was written stalls the processor, so they are made in batches.
    std::array<MemoryEvent, 64> changes;
    for (std::size_t i = 0; i < history.size();) {
        std::size_t count = 0;
        for (; i < history.size() && count < changes.size(); ++i) {
            progress.tick(i);
            if (i % kDiscardStride == 0 && snapshot.isSequential)
                snapshot.events.discardBefore(source.history[i]);
            const Event& event = history[i];
            // Events of one microsecond are set a nanosecond apart, so that each can be pointed at.
            time = placement.origin ? std::max(time + 1, event.unixTime - *placement.origin) : time + kTick;
            const MemoryAction action = history.actionAt(i);
            if (action == MemoryAction::Count) continue;
            const bool isAlloc = action == MemoryAction::Alloc;
            MemoryEvent& change = changes[count++];
            change.time = time;
            change.address = event.address;
            change.size = isAlloc ? *blockSize++ : event.size;
            change.requested = isAlloc ? event.size : kUnknown;
            change.stream = snapshot.streams[event.stream];
            change.stack = event.stack;
            change.action = action;
            change.pool = isAlloc ? event.pool : rewound.poolAt(i, event);
        }
        for (const MemoryEvent& change : std::span(changes).first(count)) {
            if (!placement.adjust) {
                ledger.apply(change);
                continue;
            }
            MemoryEvent adjusted = change;
            placement.adjust(adjusted);
            ledger.apply(adjusted);
        }
    }
    ledger.writeThrough(nullptr);
    relay.finish();
    if (rewound.conflicts > 0) describeState(ledger, time += kTick, source.finalState);
    builder.store().extendTo(time + kTick);
    return rewound.initialState.empty();
}

void describeAllocator(const Snapshot& snapshot, Metadata& metadata) {
    metadata.allocator = snapshot.settings;
    metadata.pools = snapshot.pools;
    metadata.eventsNamePools = snapshot.eventsNamePools;
}

void import(Snapshot& snapshot, RecordingBuilder& builder, Progress& progress) {
    Metadata& metadata = builder.metadata();
    describeAllocator(snapshot, metadata);
    if (const auto span = spanOf(snapshot)) metadata.startUnixNs = span->start - kTick;
    metadata.hasTime = metadata.startUnixNs.has_value();
    if (snapshot.devices.empty()) builder.setNotice("snapshot_history", {{"snapshot_empty"}});

    builder.start();
    std::optional<int> busiest;
    bool sawJobStart = false;
    for (const auto& [index, device] : snapshot.devices) {
        const bool startsEmpty = replay(snapshot, index, {metadata.startUnixNs}, builder, progress);
        if (index == Snapshot::kPinned) continue;
        if (busiest && device.history.size() <= snapshot.devices.at(*busiest).history.size()) continue;
        busiest = index;
        sawJobStart = startsEmpty;
    }
    if (metadata.startUnixNs) addAnnotations(snapshot, *metadata.startUnixNs, builder);
    if (busiest && builder.store().current().memory.contains(snapshot.spaceOf(*busiest)))
        findPhasesFromStacks(builder.store(), snapshot.spaceOf(*busiest), sawJobStart);
}

} // namespace vramscope::snapshot
