#include "core/analysis/memory/running_cache.h"

namespace vramscope {
namespace {

auto groupKeyOf(const Segment* segment) {
    return std::tuple(segment->row.pool, segment->row.stream, segment->isSmall());
}

} // namespace

std::vector<GroupRoom> RunningRoom::at(std::size_t moment) {
    const RunningLayout::Changes changes = layout_.advanceTo(moment);
    for (const Segment& segment : changes.gone) count(segment, false);
    for (const Segment* segment : changes.come) count(*segment, true);
    std::vector<GroupRoom> rooms;
    for (const auto& [key, group] : groups_) {
        const auto& [pool, stream, isSmall] = key;
        rooms.push_back({pool, stream, isSmall, group.free, *group.largestHoles.rbegin(), group.idle});
    }
    return rooms;
}

void RunningRoom::count(const Segment& segment, bool isThere) {
    const auto entry = groups_.try_emplace(groupKeyOf(&segment)).first;
    Group& group = entry->second;
    const std::int64_t sign = isThere ? 1 : -1;
    std::int64_t largestHole = 0;
    segment.forEachPart([&](std::uint64_t, std::int64_t size, const Segment::Block* block) {
        if (block != nullptr) return;
        group.free += sign * size;
        largestHole = std::max(largestHole, size);
    });
    if (segment.blocks.empty() && !segment.isExpandable()) group.idle += sign * segment.row.size;
    if (isThere) {
        group.largestHoles.insert(largestHole);
    } else {
        group.largestHoles.erase(group.largestHoles.find(largestHole));
        if (group.largestHoles.empty()) groups_.erase(entry);
    }
}

const HolderTally& RunningPins::at(std::size_t moment) {
    RunningLayout::Changes changes = layout_.advanceTo(moment);
    for (const Segment& segment : changes.gone) {
        for (const Segment::Block& block : segment.blocks) pins_.remove(block.origin);
    }
    // Of blocks that tie, the one that the segment map shows first then leads.
    std::ranges::stable_sort(changes.come, {}, groupKeyOf);
    for (const Segment* segment : changes.come) {
        if (2 * segment->usedBytes() > segment->row.size) continue;
        for (const Segment::Block& block : segment->blocks) pins_.add(block.origin);
    }
    return pins_;
}

} // namespace vramscope
