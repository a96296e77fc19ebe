#include "core/analysis/plan/checkpointing.h"

namespace vramscope::plan {
namespace {

std::pair<std::size_t, std::size_t> blocksBornIn(std::span<const Block> blocks, Span span) {
    return {std::ranges::lower_bound(blocks, span.start, {}, &Block::born) - blocks.begin(),
            std::ranges::upper_bound(blocks, span.end, {}, &Block::born) - blocks.begin()};
}

/// Without data flow, a call's output is the last block that outlives it. A normalisation makes two small
/// ones after that.
std::size_t likelyOutputOf(const Timetable& table, Span span) {
    constexpr std::size_t kConsidered = 3;
    constexpr std::int64_t kSmallOneIn = 8;
    const auto [first, end] = blocksBornIn(table.blocks, span);
    std::vector<std::size_t> last;
    std::int64_t largest = 0;
    for (std::size_t i = end; i-- > first && last.size() < kConsidered;) {
        if (table.blocks[i].dies <= span.end) continue;
        last.push_back(i);
        largest = std::max(largest, table.blocks[i].bytes);
    }
    const auto output = std::ranges::find_if(
        last, [&](std::size_t i) { return table.blocks[i].bytes >= largest / kSmallOneIn; });
    return output != last.end() ? *output : end;
}

/// Without data flow, a block is taken to serve the next few operators.
Moment likelyLastUseOf(const Timetable& table, std::size_t block) {
    constexpr std::size_t kLaterBlocks = 3;
    return table.blocks[std::min(block + kLaterBlocks, table.blocks.size() - 1)].born + 0.5;
}

/// Without data flow, a skip connection shows by its gradient, which waits from one call's backward until a
/// much earlier call's. The tensor that it belongs to is the last of its size to be released before it.
void findSkips(Timetable& table, std::span<const KeptWork> work) {
    constexpr std::int64_t kMostJoined = 4;
    std::vector<std::pair<Span, std::size_t>> byBackward;
    for (std::size_t i = 0; i < work.size(); ++i) {
        if (const auto& span = work[i].backward)
            byBackward.emplace_back(Span{span->start, work[i].lastRelease}, i);
    }
    std::ranges::sort(byBackward, {}, [](const auto& each) { return each.first.start; });
    const auto placeOf = [&](Moment moment) {
        return indexAround(byBackward, moment, [](const auto& each) { return each.first; });
    };
    for (const Block& gradient : table.blocks) {
        if (gradient.part != Part::Backward || gradient.purpose != Purpose::Other ||
            !table.isInBackward(gradient.dies))
            continue;
        const auto user = placeOf(gradient.born), maker = placeOf(gradient.dies);
        if (!user || !maker || *maker <= *user + 1) continue;
        Block* skip = nullptr;
        for (const std::size_t i : work[byBackward[*maker].second].blocks) {
            Block& block = table.blocks[i];
            const bool couldBe = block.dies <= gradient.dies && block.bytes <= gradient.bytes &&
                                 block.bytes >= gradient.bytes / kMostJoined;
            if (couldBe && (skip == nullptr || block.dies > skip->dies)) skip = &block;
        }
        if (skip != nullptr && skip->lastForwardUse == kNoMoment)
            skip->lastForwardUse = table.calls[work[byBackward[*user].second].call].span.start + 0.5;
    }
}

/// Inputs that forward would have freed are needed again.
void keepInputs(Timetable& table, std::span<const KeptWork> work) {
    const auto spanOf = [&table](const KeptWork& each) { return table.calls[each.call].span; };
    for (Block& block : table.blocks) {
        if (block.part != Part::Forward || block.purpose != Purpose::Other) continue;
        const auto user =
            indexAround(work, block.lastForwardUse != kNoMoment ? block.lastForwardUse : block.dies, spanOf);
        if (user && work[*user].backward && block.born < spanOf(work[*user]).start)
            block.dies = std::max(block.dies, work[*user].lastRelease + kInstant / 2);
    }
}

} // namespace

std::vector<KeptWork> keptBy(const Timetable& table, std::span<const std::size_t> calls) {
    std::vector<Moment> releases;
    for (const Block& block : table.blocks) {
        if (table.isSaved(block)) releases.push_back(block.dies);
    }
    std::ranges::sort(releases);
    // Backward goes through the operators in reverse, so what only a call itself saved outlasts all that was
    // made after it.
    std::vector<Moment> lastReleaseFrom(table.blocks.size() + 1);
    for (std::size_t i = table.blocks.size(); i-- > 0;) {
        const Block& block = table.blocks[i];
        const bool counts = table.isSaved(block) && block.purpose == Purpose::Other;
        lastReleaseFrom[i] =
            block.part != Part::Forward ? 0 : std::max(lastReleaseFrom[i + 1], counts ? block.dies : 0);
    }
    std::vector<KeptWork> work;
    for (const std::size_t call : calls) {
        KeptWork& kept = work.emplace_back(KeptWork{call});
        const Span span = table.calls[call].span;
        const std::size_t output = likelyOutputOf(table, span);
        Span backward{kForever, 0};
        const auto [first, end] = blocksBornIn(table.blocks, span);
        for (std::size_t i = first; i < end; ++i) {
            const Block& block = table.blocks[i];
            // A skip connection's tensor is saved here, and is otherwise only passed on.
            const bool isSkip = i != output && block.dies > lastReleaseFrom[end];
            const bool isOutput = block.lastForwardUse != kNoMoment
                                      ? block.lastForwardUse > span.end && block.purpose == Purpose::Other
                                      : i == output || block.dies < lastReleaseFrom[end];
            if (!table.isSaved(block) || (isOutput && !isSkip)) continue;
            kept.blocks.push_back(i);
            kept.bytes = bytesNear(static_cast<double>(kept.bytes + block.bytes));
            backward = {std::min(backward.start, block.dies), std::max(backward.end, block.dies)};
        }
        if (kept.blocks.empty()) continue;
        // Its backward begins once the one before has let go of its last tensor.
        const Pass& pass = *table.passAt(table.blocks[kept.blocks[0]].born);
        const auto earlier = std::ranges::lower_bound(releases, backward.start);
        const Moment start =
            std::max(pass.backwardStart.value_or(0), earlier != releases.begin() ? earlier[-1] : 0);
        const auto later = std::ranges::upper_bound(releases, backward.end);
        kept.lastRelease = backward.end;
        kept.backward = {start + kInstant,
                         std::min(pass.whole.end, later != releases.end() ? *later : kForever)};
    }
    return work;
}

void checkpoint(Timetable& table, std::span<const KeptWork> work) {
    constexpr Moment kRecomputation = 0.25; // It must end before the next recorded event.
    findSkips(table, work);
    std::vector<Block> again;
    for (const KeptWork& kept : work) {
        if (!kept.backward) continue;
        const Span span = table.calls[kept.call].span;
        const auto later = [&](Moment moment) {
            return kept.backward->start +
                   kRecomputation * (std::min(moment, span.end) - span.start) / span.length();
        };
        // It stops as soon as it has all that backward needs.
        const auto [first, end] =
            blocksBornIn(table.blocks, {span.start, table.blocks[kept.blocks.back()].born});
        for (std::size_t i = first; i < end; ++i) {
            Block& block = table.blocks[i];
            const bool isKept = std::ranges::binary_search(kept.blocks, i);
            Block& twin = again.emplace_back(block.sibling(
                block.bytes,
                {later(block.born), isKept ? std::max(block.dies, later(kForever)) : later(block.dies)}));
            twin.part = Part::Backward;
            if (isKept)
                block.dies = block.lastForwardUse != kNoMoment
                                 ? block.lastForwardUse + kInstant
                                 : std::min(span.end, likelyLastUseOf(table, i));
        }
    }
    keepInputs(table, work);
    table.blocks.insert(table.blocks.end(), again.begin(), again.end());
}

} // namespace vramscope::plan
