#include "core/analysis/memory/sites.h"

#include "core/analysis/memory/holders.h"
#include "core/analysis/memory/moments.h"
#include "core/base/halves.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

class SiteTable {
public:
    [[gnu::noinline]] SiteTable(const Recording& recording, const SpaceMemory& memory)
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

/// Goes over the blocks that a range begins with, and then over its events.
class SiteSums {
public:
    SiteSums(const Recording& recording, const SpaceMemory& memory, TimeRange range)
        : recording_(recording),
          memory_(memory),
          first_(memory.eventsBefore(range.start)),
          last_(memory.eventsBefore(range.end + 1)),
          peak_(peakMomentIn(memory, range)) {}

    std::vector<SiteTotals> ofAll() const {
        const std::size_t count = earlier_.size() + last_ - from_;
        if (sumsChanges_)
            return of(0, count); // Whether a category is at the peak depends on all its changes.
        auto [rows, later] =
            inHalves(count, [this](std::size_t first, std::size_t end) { return of(first, end); });
        std::map<Site, std::size_t> places;
        for (std::size_t i = 0; i < rows.size(); ++i) places.emplace(std::get<Site>(rows[i].group), i);
        for (const SiteTotals& row : later) {
            if (const auto place = places.find(std::get<Site>(row.group)); place != places.end()) {
                addLater(rows[place->second], row);
            } else {
                rows.push_back(row);
            }
        }
        return rows;
    }

private:
    [[gnu::flatten, gnu::noinline]] std::vector<SiteTotals> of(std::size_t firstPlace,
                                                               std::size_t endPlace) const {
        SiteTable table(recording_, memory_);
        BlockMarks marks(recording_);
        for (std::size_t place = firstPlace; place < endPlace; ++place) {
            const std::size_t i =
                place < earlier_.size() ? earlier_[place].index() : from_ + place - earlier_.size();
            // Most rows need not be copied.
            if (const MemoryEvent& row = memory_.events.inPlace(i);
                !rises(row) && !(sumsChanges_ && falls(row)))
                continue;
            const MemoryEvent event = memory_.events[i];
            const bool isRise = rises(event);
            const MemoryEventId end = memory_.endOf(MemoryEventId(i));
            if (end && end.index() < std::min(first_, peak_)) continue;
            SiteTotals& row = table.rowFor(MemoryEventId(i));
            const std::int64_t bytes = isRise ? event.size : -event.size;
            const bool isAtPeak = i < peak_ && (!end || end.index() >= peak_);
            const bool isFirstAtPeak = isAtPeak && row.atPeak == 0;
            if (isRise && (!row.largest || isFirstAtPeak ||
                           ((isAtPeak || row.atPeak == 0) && event.size > memory_.events[row.largest].size)))
                row.largest = MemoryEventId(i);
            row.atPeak += isAtPeak ? bytes : 0;
            row.atEnd += !end || end.index() >= last_ ? bytes : 0;
            if (i < first_ || event.action != MemoryAction::Alloc) continue;
            ++row.allocations;
            row.allocated += event.size;
            row.recomputed += marks.recomputationOf(event) != nullptr ? event.size : 0;
        }
        std::vector<SiteTotals> rows = table.take();
        std::erase_if(rows, [](const SiteTotals& row) { return !row.largest; });
        return rows;
    }

    void addLater(SiteTotals& row, const SiteTotals& later) const {
        const auto rankOf = [this](const SiteTotals& each) {
            return std::pair(each.atPeak > 0, memory_.events[each.largest].size);
        };
        if (rankOf(later) > rankOf(row)) row.largest = later.largest;
        for (const auto sum : {&SiteTotals::allocations, &SiteTotals::allocated, &SiteTotals::recomputed,
                               &SiteTotals::atPeak, &SiteTotals::atEnd})
            row.*sum += later.*sum;
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    std::size_t first_, last_, peak_;
    bool sumsChanges_ = hasCategoriesForSites(recording_);
    /// Of the events before this, only those whose blocks are still there matter.
    std::size_t from_ = sumsChanges_ ? 0 : std::min(first_, peak_);
    std::vector<MemoryEventId> earlier_ = blocksAliveAt(memory_, from_);
};

} // namespace

bool hasCategoriesForSites(const Recording& recording) {
    return !recording.metadata.hasLifetimes && !recording.metadata.hasOperators;
}

bool hasSites(const Recording& recording) {
    return !recording.memory.empty() && (!recording.stacks.empty() || hasCategoriesForSites(recording));
}

std::vector<SiteTotals> siteTotals(const Recording& recording, MemorySpace space, TimeRange range) {
    std::vector<SiteTotals> rows = SiteSums(recording, recording.memory.at(space), range).ofAll();
    if (!recording.metadata.hasLifetimes && !hasCategoriesForSites(recording)) {
        std::erase_if(rows, [](const SiteTotals& row) { return row.allocations == 0; });
        for (SiteTotals& row : rows) row.atPeak = row.atEnd = kUnknown;
    }
    return rows;
}

} // namespace vramscope
