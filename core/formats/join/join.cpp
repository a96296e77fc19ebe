#include "core/formats/join/join.h"

#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/formats/io/unreadable.h"
#include "core/formats/snapshot/import.h"
#include "core/formats/trace/import.h"
#include "core/store/lane_view.h"

namespace vramscope {
namespace {

/// Two profilers of one run may take turns, but not this far apart.
constexpr Duration kLongestGap = 600 * kSecond;
/// The two files' times can differ by this much, since each profiler converts the processor's clock to Unix
/// time for itself.
constexpr Duration kClockError = 500 * kMicrosecond;

/// Of all threads' operators at `time`, the one that began last.
SliceId operatorAt(const Recording& recording, Timestamp time) {
    SliceId latest;
    for (std::size_t track = 0; track < recording.tracks.size(); ++track) {
        if (recording.tracks[track].kind != TrackKind::Operators) continue;
        for (std::size_t index = 0; index < recording.lanes[track].size(); ++index) {
            const LaneView lane(recording, TrackId(track), index);
            std::size_t next = lane.firstReaching(time);
            if (next == lane.size() || lane[next].range.start > time) break;
            while (next < lane.size() && lane[next].range.start <= time) ++next;
            latest = std::max(latest, SliceId(lane.rowAt(next - 1)));
        }
    }
    return latest;
}

/// Finds the operator of a snapshot's event: that of the same event in the trace, or else by its time.
class OperatorFinder {
public:
    OperatorFinder(const Recording& recording, const std::vector<MemoryEvent>& changes)
        : recording_(recording) {
        for (const MemoryEvent& change : changes)
            twins_[{change.address, change.makesBlock()}].push_back(&change);
    }

    void adjust(MemoryEvent& event) {
        const MemoryEvent* twin = event.makesBlock() || event.endsBlock() ? twinOf(event) : nullptr;
        if (twin != nullptr) event.time = twin->time;
        event.op = twin != nullptr ? twin->op : operatorAt(recording_, event.time);
        guesses_ += twin == nullptr && event.op && event.makesBlock() ? 1 : 0;
    }
    std::int64_t guesses() const { return guesses_; }

private:
    const MemoryEvent* twinOf(const MemoryEvent& event) const {
        const auto found = twins_.find({event.address, event.makesBlock()});
        if (found == twins_.end()) return nullptr;
        const std::vector<const MemoryEvent*>& all = found->second;
        auto nearest = std::partition_point(
            all.begin(), all.end(), [&](const MemoryEvent* change) { return change->time < event.time; });
        if (nearest == all.end() ||
            (nearest != all.begin() && event.time - nearest[-1]->time < (*nearest)->time - event.time))
            --nearest;
        return std::abs((*nearest)->time - event.time) <= kClockError ? *nearest : nullptr;
    }

    const Recording& recording_;
    HashMap<std::pair<std::uint64_t, bool>, std::vector<const MemoryEvent*>> twins_;
    std::int64_t guesses_ = 0;
};

/// Returns the number of allocations whose operator is a guess.
std::int64_t joinDevice(snapshot::Snapshot& snapshot, int index, TimeRange history,
                        const std::vector<MemoryEvent>& changes, RecordingBuilder& builder,
                        Progress& progress) {
    const MemorySpace device = accelerator(snapshot.accelerator, index);
    const auto upTo = [&](Timestamp time) {
        return std::partition_point(changes.begin(), changes.end(),
                                    [time](const MemoryEvent& change) { return change.time < time; });
    };
    const auto hasTotals = [](const MemoryEvent& change) {
        return change.totals.allocated != kUnknown && change.address != 0;
    };
    const bool isUsable = std::any_of(changes.begin(), changes.end(), hasTotals);
    // Near either end of the history, the trace's event may be the snapshot's own.
    if (isUsable) trace::importMemory(device, {changes.begin(), upTo(history.start - kClockError)}, builder);
    OperatorFinder finder(builder.store().current(), changes);
    const Timestamp start = std::max<Timestamp>(0, history.start - kTick);
    snapshot::replay(
        snapshot, index,
        {builder.metadata().startUnixNs, start, [&finder](MemoryEvent& event) { finder.adjust(event); }},
        builder, progress);
    builder.memory(device).markGap();
    if (isUsable) trace::importMemory(device, {upTo(history.end + kClockError), changes.end()}, builder);
    return finder.guesses();
}

} // namespace

void join(Draft& history, Draft& timeline, RecordingBuilder& builder, Progress& progress) {
    auto& snapshot = dynamic_cast<DraftOf<snapshot::Snapshot>&>(history).content;
    auto& trace = dynamic_cast<DraftOf<trace::Trace>&>(timeline).content;
    Metadata& metadata = builder.metadata();
    const TimeRange traceRange = trace::prepare(trace, metadata);
    if (trace.accelerator != DeviceKind::Cuda) snapshot.accelerator = trace.accelerator;
    const auto offset = trace::unixOffset(trace, traceRange);
    const auto whole = snapshot::spanOf(snapshot);
    if (!whole) throw Unreadable("cannot share a time axis: the snapshot has no times. Open each by itself.");
    if (!offset)
        throw Unreadable(
            "cannot share a time axis: the trace does not say when it started. Open each by itself.");
    const TimeRange activity{traceRange.start + *offset, traceRange.end + *offset};
    const Duration gap = std::max(whole->start - activity.end, activity.start - whole->end);
    if (gap > kLongestGap)
        throw Unreadable("are " + formatDuration(gap) +
                         " apart, so they do not seem to be of one run. Open each by itself.");
    const Timestamp origin = std::min(whole->start - kTick, activity.start);
    metadata.startUnixNs = origin;

    trace::MemoryChanges changes = trace::importActivity(trace, origin - *offset, builder, progress);
    metadata.hasMemory = true;
    snapshot::describeAllocator(snapshot, metadata);
    std::int64_t guesses = 0;
    for (const auto& [index, device] : snapshot.devices) {
        // A device with no history is known only at the dump, which came after the other devices' events.
        const TimeRange span = snapshot::spanOf(snapshot, device).value_or(TimeRange{whole->end, whole->end});
        const MemorySpace space = snapshot.spaceOf(index);
        guesses += joinDevice(snapshot, index, {span.start - origin, span.end - origin}, changes[space],
                              builder, progress);
        changes.erase(space);
    }
    for (const auto& [device, rest] : changes) trace::importMemory(device, rest, builder);

    if (gap > 0) {
        builder.setNotice("join", {{"join_no_overlap", {gap}}});
    } else if (guesses > 0) {
        builder.setNotice("join", {{"join_by_time", {guesses}}});
    }
}

} // namespace vramscope
