#include "core/ingest/crop.h"

#include "core/ingest/row_copier.h"
#include "core/torch/memory_state.h"
#include "core/torch/segment_set.h"

namespace vramscope {
namespace {

class Cropper {
public:
    Cropper(const Recording& source, TimeRange range, LaterCensuses later)
        : source_(source), range_(range), later_(later) {}

    RecordingPtr run() {
        store_.metadata() = source_.metadata;
        if (auto& start = store_.metadata().startUnixNs) *start += range_.start;
        forEachTable([&]<class Row>(TableOf<Row>) {
            source_.forEachPartOf<Row>(
                [this](MemorySpace space, const auto& rows) { this->copyTable(space, rows); });
        });
        store_.extendTo(range_.duration());
        return store_.snapshot();
    }

private:
    template <class Rows>
    void copyTable(MemorySpace space, const Rows& rows) {
        using Row = typename Rows::Row;
        std::size_t first = 0, last = rows.size();
        if constexpr (kTableOf<Row>.order == RowOrder::ByStart) {
            const auto countBefore = [&rows](Timestamp time) {
                return firstIndexWhereNot(0, rows.size(),
                                          [&](std::size_t i) { return extentOf(rows[i]).start < time; });
            };
            last = countBefore(range_.end + 1);
            if (kTableOf<Row>.crop == CropRule::Starting) first = countBefore(range_.start);
            if (kTableOf<Row>.crop == CropRule::Sampled)
                first = std::max<std::size_t>(1, countBefore(range_.start + 1)) - 1;
        }
        if constexpr (std::is_same_v<Row, MemoryEvent>) writeBaseline(source_.memory.at(space), first);
        for (std::size_t i = first; i < last; ++i) {
            Row row = source_.finished<Row>(rows[i]);
            if (fit(row)) copier_.copy(space, i, std::move(row));
        }
    }

    Timestamp shifted(Timestamp time) const {
        return std::clamp(time, range_.start, range_.end) - range_.start;
    }

    /// Moves the row into the new recording's time. False if it has no place there.
    template <class Row>
    bool fit(Row& row) const {
        static_assert(kTableOf<Row>.crop != CropRule::Sampled || kTableOf<Row>.order == RowOrder::ByStart);
        const TimeRange extent = extentOf(row);
        moveTimes(row, [this](Timestamp time) { return shifted(time); });
        switch (kTableOf<Row>.crop) {
        case CropRule::Starting:
            return range_.contains(extent.start);
        case CropRule::Overlapping:
            return range_.overlap(extent) > 0 || (extent.duration() == 0 && range_.contains(extent.start));
        case CropRule::Inside:
            return range_.contains(extent.start) && range_.contains(extent.end);
        default:
            return true;
        }
    }

    /// GPU work goes with its launch. The GPU runs behind the CPU, so the work may reach beyond the range.
    bool fit(GpuWork& work) const {
        if (!range_.contains(work.launched != kUnknown ? work.launched : work.start)) return false;
        const Duration duration = work.end - work.start;
        work.start = std::max<Timestamp>(0, work.start - range_.start);
        work.end = work.start + duration;
        if (work.launched != kUnknown) work.launched = shifted(work.launched);
        return true;
    }

    /// A range is chosen as whole steps of the kind that the recording counts by, so only those are kept.
    bool fit(Step& step) const {
        step.isWhole = true;
        return !source_.steps().empty() && step.kind == source_.steps()[0].kind && fit<Step>(step);
    }

    bool fit(Census& census) const {
        if (later_ == LaterCensuses::MoveToEnd && census.time > range_.end)
            census = {range_.end, 0, census.objects, census.reason, census.isWhole};
        return fit<Census>(census);
    }

    /// Describes the state after `count` events.
    void writeBaseline(const SpaceMemory& memory, std::size_t count) {
        if (count == 0) return;
        const auto write = [&](MemoryEvent event, MemoryAction action) {
            event.time = 0;
            event.totals = memory.events[count - 1].totals;
            event.op = {};
            event.origin = {};
            event.action = action;
            return store_.add(memory.space, event);
        };
        write({}, MemoryAction::Baseline);
        for (const MemoryEventId id : blocksAliveAt(memory, count))
            copier_.mapOf<MemoryEvent>(memory.space)
                .add(id.index(), write(memory.events[id], MemoryAction::ExistingBlock).index());
        for (const MemoryEventId id : blocksPendingAt(memory, count))
            write(memory.events[id], MemoryAction::ExistingPending);
        for (const Segment& segment : layoutAt(memory, count).segments)
            write(segment.row, asExisting(segment.row.action));
    }

    const Recording& source_;
    TimeRange range_;
    LaterCensuses later_;
    Store store_;
    RowCopier copier_{store_};
};

} // namespace

RecordingPtr crop(const Recording& source, TimeRange range, LaterCensuses later) {
    return Cropper(source, range, later).run();
}

} // namespace vramscope
