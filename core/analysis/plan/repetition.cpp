#include "core/analysis/plan/repetition.h"

#include <deque>
#include <set>

#include "core/analysis/plan/growth.h"

namespace vramscope::plan {
namespace {

/// Copies what happens in `pattern` to the table's end. What the original left is replaced by its copy, apart
/// from what a job makes only once.
template <class SizeOf>
void repeat(Timetable& table, Span pattern, const SizeOf& sizeOf) {
    const Moment shift = table.end - pattern.start;
    for (std::size_t i = 0, count = table.blocks.size(); i < count; ++i) {
        const Block& block = table.blocks[i];
        const bool lasts = block.dies == kForever;
        if (!pattern.contains(block.born) || block.bytes == 0 || (lasts && block.purpose != Purpose::Other))
            continue;
        Block copy = block.moved(shift);
        copy.bytes = sizeOf(i);
        if (lasts) table.blocks[i].dies = copy.born - kInstant;
        table.blocks.push_back(copy);
    }
    const auto copyAll = [&](auto& items, const auto& spanOf) {
        for (std::size_t i = 0, count = items.size(); i < count; ++i) {
            auto copy = items[i];
            Span& span = std::invoke(spanOf, copy);
            if (span.start < pattern.start || span.end > pattern.end) continue;
            span = span.moved(shift);
            if constexpr (requires { copy.backwardStart; }) {
                if (copy.backwardStart) *copy.backwardStart += shift;
            }
            items.push_back(copy);
        }
    };
    copyAll(table.passes, &Pass::whole);
    copyAll(table.calls, &ModuleCall::span);
    copyAll(table.optimizerRuns, std::identity());
    table.shown.end = table.end = pattern.end + shift;
    table.tidy();
}

/// The blocks between `earlier` and the next pass that are larger than any which their line made before
/// `earlier`. They are the next pass's input, and so have its sizes already.
std::set<std::size_t> grownInputsAfter(const Timetable& table, const SpaceMemory& memory, Span earlier) {
    std::map<StackId, std::int64_t> largest;
    std::set<std::size_t> grown;
    for (std::size_t i = 0; i < table.blocks.size(); ++i) {
        const Block& block = table.blocks[i];
        const StackId stack = memory.events[block.event].stack;
        if (block.born < earlier.start) {
            largest[stack] = std::max(largest[stack], block.bytes);
        } else if (block.born > earlier.end && largest.contains(stack) && block.bytes > largest[stack]) {
            grown.insert(i);
        }
    }
    return grown;
}

} // namespace

void addSecondStep(Timetable& table) {
    if (table.optimizerRuns.size() != 1 || table.passes.empty() ||
        table.passes.back().whole.start > table.optimizerRuns[0].start)
        return;
    table.end += 1;
    for (Block& block : table.blocks) {
        if (block.purpose == Purpose::Gradient && block.part == Part::Backward)
            block.dies = std::min(block.dies, table.end - 0.5);
    }
    repeat(table, {table.passes[0].whole.start, table.end - 0.25},
           [&table](std::size_t i) { return table.blocks[i].bytes; });
}

std::optional<bool> redoFailedPass(Timetable& table, const SpaceMemory& memory) {
    if (table.passes.size() < 2) return std::nullopt;
    const Moment restart = table.passes.back().whole.start;
    const Span pattern{table.passes[table.passes.size() - 2].whole.start, restart - kInstant / 2};
    const auto stackOf = [&memory](const Block& block) {
        return std::pair(memory.events[block.event].stack, block.part);
    };
    std::map<std::pair<StackId, Part>, std::deque<std::int64_t>> reached;
    double reachedBytes = 0, matchedBytes = 0, earlierBytes = 0;
    for (const Block& block : table.blocks) {
        if (block.born < restart || block.part != Part::Forward) continue;
        reached[stackOf(block)].push_back(block.bytes);
        reachedBytes += static_cast<double>(block.bytes);
    }
    std::map<std::size_t, std::int64_t> sizes;    // Of the blocks that the failed pass reached.
    std::map<std::int64_t, std::int64_t> changes; // Of the sizes that differed there.
    std::vector<double> ratios;
    for (std::size_t i = 0; i < table.blocks.size(); ++i) {
        const Block& block = table.blocks[i];
        const auto found = pattern.contains(block.born) ? reached.find(stackOf(block)) : reached.end();
        if (found == reached.end() || found->second.empty()) continue;
        const std::int64_t size = sizes[i] = found->second.front();
        found->second.pop_front();
        matchedBytes += static_cast<double>(size);
        earlierBytes += static_cast<double>(block.bytes);
        if (size == block.bytes) continue;
        changes[block.bytes] = size;
        ratios.push_back(static_cast<double>(size) / static_cast<double>(block.bytes));
    }
    // A first step has a few blocks that the later ones lack, and they put some of the rest out of line.
    constexpr double kAlike = 0.98;
    if (matchedBytes < kAlike * reachedBytes) return std::nullopt;
    const bool differs = std::min(matchedBytes, earlierBytes) < kAlike * std::max(matchedBytes, earlierBytes);
    std::ranges::sort(ratios);
    const double ratio = differs ? ratios[ratios.size() / 2] : 1;
    for (Block& block : table.blocks) {
        if (block.born >= restart) block.bytes = 0;
    }
    const Growths bySize = growthsBySize(table);
    table.passes.pop_back();
    const std::set<std::size_t> inputs = grownInputsAfter(table, memory, table.passes.back().whole);
    std::erase_if(table.calls, [restart](const ModuleCall& call) { return call.span.start >= restart; });
    table.end = restart;
    repeat(table, pattern, [&](std::size_t i) {
        const Block& block = table.blocks[i];
        if (!differs || block.purpose != Purpose::Other || block.part == Part::Optimizer) return block.bytes;
        if (inputs.contains(i)) return block.bytes;
        if (sizes.contains(i)) return sizes[i];
        if (changes.contains(block.bytes)) return changes[block.bytes];
        return bySize[i].powers == Powers() ? block.bytes
                                            : bytesNear(static_cast<double>(block.bytes) * ratio);
    });
    return differs;
}

} // namespace vramscope::plan
