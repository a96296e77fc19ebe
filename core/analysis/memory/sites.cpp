#include "core/analysis/memory/sites.h"

#include "core/analysis/memory/holders.h"
#include "core/analysis/memory/moments.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

class SiteTable {
public:
    SiteTable(const Recording& recording, const SpaceMemory& memory)
        : grouper_(recording, memory, hasCategoriesForSites(recording) ? GroupBy::Category : GroupBy::Site) {}

    SiteTotals& rowFor(MemoryEventId event) {
        const std::uint32_t group = grouper_.groupOf(event);
        while (rows_.size() <= group) rows_.push_back({grouper_[static_cast<std::uint32_t>(rows_.size())]});
        return rows_[group];
    }

    std::vector<SiteTotals> take() { return std::move(rows_); }

private:
    BlockGrouper grouper_;
    std::vector<SiteTotals> rows_;
};

bool rises(const MemoryEvent& event) {
    return event.makesBlock() || event.action == MemoryAction::CategoryJoined;
}

bool falls(const MemoryEvent& event) {
    return event.endsBlock() || event.action == MemoryAction::CategoryLeft;
}

} // namespace

bool hasCategoriesForSites(const Recording& recording) {
    return !recording.metadata.hasLifetimes && !recording.metadata.hasOperators;
}

bool hasSites(const Recording& recording) {
    return !recording.memory.empty() && (!recording.stacks.empty() || hasCategoriesForSites(recording));
}

[[gnu::flatten]] std::vector<SiteTotals> siteTotals(const Recording& recording, MemorySpace space,
                                                    TimeRange range) {
    const SpaceMemory& memory = recording.memory.at(space);
    const std::size_t first = memory.eventsBefore(range.start);
    const std::size_t last = memory.eventsBefore(range.end + 1);
    const std::size_t peak = peakMomentIn(memory, range);
    const bool sumsChanges = hasCategoriesForSites(recording);
    SiteTable table(recording, memory);
    BlockMarks marks(recording);
    // Of the earlier events, only those whose blocks are still there matter.
    const std::size_t from = sumsChanges ? 0 : std::min(first, peak);
    const std::vector<MemoryEventId> earlier = blocksAliveAt(memory, from);
    for (std::size_t place = 0; place < earlier.size() + last - from; ++place) {
        const std::size_t i = place < earlier.size() ? earlier[place].index() : from + place - earlier.size();
        // Most rows need not be copied.
        if (const MemoryEvent& row = memory.events.inPlace(i); !rises(row) && !(sumsChanges && falls(row)))
            continue;
        const MemoryEvent event = memory.events[i];
        const bool isRise = rises(event);
        const MemoryEventId end = memory.endOf(MemoryEventId(i));
        if (end && end.index() < std::min(first, peak)) continue;
        SiteTotals& row = table.rowFor(MemoryEventId(i));
        const std::int64_t bytes = isRise ? event.size : -event.size;
        const bool isAtPeak = i < peak && (!end || end.index() >= peak);
        const bool isFirstAtPeak = isAtPeak && row.atPeak == 0;
        if (isRise && (!row.largest || isFirstAtPeak ||
                       ((isAtPeak || row.atPeak == 0) && event.size > memory.events[row.largest].size)))
            row.largest = MemoryEventId(i);
        row.atPeak += isAtPeak ? bytes : 0;
        row.atEnd += !end || end.index() >= last ? bytes : 0;
        if (i < first || event.action != MemoryAction::Alloc) continue;
        ++row.allocations;
        row.allocated += event.size;
        row.recomputed += marks.recomputationOf(event) != nullptr ? event.size : 0;
    }

    std::vector<SiteTotals> rows = table.take();
    std::erase_if(rows, [](const SiteTotals& row) { return !row.largest; });
    if (!recording.metadata.hasLifetimes && !sumsChanges) {
        std::erase_if(rows, [](const SiteTotals& row) { return row.allocations == 0; });
        for (SiteTotals& row : rows) row.atPeak = row.atEnd = kUnknown;
    }
    return rows;
}

} // namespace vramscope
