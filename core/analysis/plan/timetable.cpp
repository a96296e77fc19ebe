#include "core/analysis/plan/timetable.h"

#include <cmath>
#include <numeric>

namespace vramscope::plan {

Part Timetable::partAt(Moment moment) const {
    if (isInBackward(moment)) return Part::Backward;
    if (indexAround(optimizerRuns, moment)) return Part::Optimizer;
    return passes.empty() || moment >= passes[0].whole.start ? Part::Forward : Part::Setup;
}

bool Timetable::isSaved(const Block& block) const {
    const Pass* pass = block.part == Part::Forward ? passAt(block.born) : nullptr;
    return pass != nullptr && pass->isInBackward(block.dies);
}

std::vector<std::int64_t> Timetable::sizesOf(Purpose purpose, Moment aliveAt) const {
    std::vector<std::int64_t> sizes;
    for (const Block& block : blocks) {
        if (block.purpose == purpose && block.bytes > 0 && block.isAliveAt(aliveAt))
            sizes.push_back(block.bytes);
    }
    return sizes;
}

void Timetable::tidy() {
    std::erase_if(blocks, [](const Block& block) { return block.bytes <= 0; });
    const auto unsorted = std::ranges::is_sorted_until(blocks, {}, &Block::born);
    std::ranges::stable_sort(unsorted, blocks.end(), {}, &Block::born);
    std::ranges::inplace_merge(blocks, unsorted, {}, &Block::born);
}

Timestamp timeAt(const SpaceMemory& memory, Moment moment) {
    return memory
        .events[static_cast<std::size_t>(
            std::clamp(moment, 0.0, static_cast<Moment>(memory.events.size() - 1)))]
        .time;
}

std::int64_t bytesNear(double bytes) {
    constexpr double kLargestBlock = 1e13;
    return std::llround(bytes > 1 ? std::min(bytes, kLargestBlock) : 1);
}

std::pair<std::int64_t, Moment> roughPeakOf(const Timetable& table, std::span<const Block> blocks) {
    // What the middle of a long recording changes is counted at the start of its second stretch.
    const Moment gapStart = table.covered.front().end;
    const Moment gap = table.covered.size() > 1 ? table.covered.back().start - gapStart - 1 : 0;
    const auto slotOf = [&](Moment moment) {
        moment = std::clamp(moment, table.start(), table.end + 1);
        return static_cast<std::size_t>(
            std::ceil(moment - std::clamp(moment - gapStart, 0.0, std::max(gap, 0.0)) - table.start()));
    };
    std::vector<double> changes(slotOf(kForever) + 1);
    for (const Block& block : blocks) {
        changes[slotOf(block.born)] += static_cast<double>(block.bytes);
        changes[slotOf(block.dies)] -= static_cast<double>(block.bytes);
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    const auto highest = std::ranges::max_element(changes);
    const Moment moment = table.start() + static_cast<Moment>(highest - changes.begin());
    return {static_cast<std::int64_t>(std::min(*highest, 1e18)),
            moment > gapStart ? moment + std::max(gap, 0.0) : moment};
}

} // namespace vramscope::plan
