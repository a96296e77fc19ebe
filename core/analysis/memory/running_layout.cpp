#include "core/analysis/memory/running_layout.h"

namespace vramscope {

RunningLayout::Changes RunningLayout::advanceTo(std::size_t moment) {
    std::vector<Stretch> changed;
    followSegments(moment, changed);
    followBlocks(moment, changed);
    moment_ = moment;
    Changes changes{takeSegmentsTouching(changed)};
    for (const Segment& segment : changes.gone) changed.emplace_back(segment.row.address, segment.end());
    for (Segment& segment : emptySegmentsIn(std::move(changed))) {
        fill(segment);
        const std::uint64_t address = segment.row.address;
        // Only the overlapping segments of a damaged file can be here already.
        if (const auto [entry, isNew] = segments_.try_emplace(address, std::move(segment)); isNew)
            changes.come.push_back(&entry->second);
    }
    return changes;
}

void RunningLayout::followSegments(std::size_t moment, std::vector<Stretch>& changed) {
    const Column<MemoryEventId>& ids = memory_.segmentChanges;
    for (; segmentChangesSeen_ < ids.size() && ids[segmentChangesSeen_].index() < moment;
         ++segmentChangesSeen_) {
        const MemoryEvent event = memory_.events[ids[segmentChangesSeen_]];
        reserved_.apply(event);
        changed.push_back(event.action == MemoryAction::Baseline
                              ? Stretch(0, UINT64_MAX)
                              : Stretch(event.address, event.address + event.size));
    }
}

void RunningLayout::followBlocks(std::size_t moment, std::vector<Stretch>& changed) {
    const auto note = [&](MemoryEventId id, bool isPending, bool isThere) {
        const MemoryEvent block = memory_.events[id];
        if (isThere) {
            blocks_[{block.address, isPending, id}] = block.size;
        } else {
            blocks_.erase({block.address, isPending, id});
        }
        changed.emplace_back(block.address, block.address);
    };
    for (const MemoryEventId id : alive_.takeFreedBy(moment)) note(id, false, false);
    for (const MemoryEventId id : blocksMadeBetween(memory_, moment_, moment)) {
        alive_.add(id);
        note(id, false, true);
    }
    for (const MemoryEventId id : pending_) note(id, true, false);
    pending_ = blocksPendingAt(memory_, moment);
    for (const MemoryEventId id : pending_) note(id, true, true);
}

// To touch is enough, since newly mapped pages join their neighbours.
std::vector<Segment> RunningLayout::takeSegmentsTouching(const std::vector<Stretch>& stretches) {
    std::vector<Segment> taken;
    for (const auto& [start, end] : stretches) {
        auto next = segments_.lower_bound(start);
        if (next != segments_.begin() && std::prev(next)->second.end() >= start) --next;
        for (; next != segments_.end() && next->first <= end; next = segments_.erase(next))
            taken.push_back(std::move(next->second));
    }
    return taken;
}

std::vector<Segment> RunningLayout::emptySegmentsIn(std::vector<Stretch> stretches) const {
    std::ranges::sort(stretches);
    std::vector<Segment> segments;
    const auto& pieces = reserved_.pieces();
    std::uint64_t done = 0;
    for (const auto& [start, end] : stretches) {
        for (auto piece = pieces.lower_bound(std::max(start, done));
             piece != pieces.end() && piece->first < end; ++piece) {
            const Segment next{piece->second};
            if (next.isExpandable() && !segments.empty() && segments.back().isExpandable() &&
                segments.back().end() == next.row.address) {
                segments.back().row.size += next.row.size;
            } else {
                segments.push_back(next);
            }
        }
        done = std::max(done, end);
    }
    return segments;
}

void RunningLayout::fill(Segment& segment) const {
    std::uint64_t taken = segment.row.address;
    for (auto next = blocks_.lower_bound({taken, false, {}}); next != blocks_.end(); ++next) {
        const auto& [address, isPending, origin] = next->first;
        if (address >= segment.end()) break;
        if (address < taken || static_cast<std::uint64_t>(next->second) > segment.end() - address) continue;
        segment.blocks.push_back({address, next->second, origin, isPending});
        taken = address + next->second;
    }
}

} // namespace vramscope
