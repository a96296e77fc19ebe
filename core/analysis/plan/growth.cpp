#include "core/analysis/plan/growth.h"

#include <cmath>
#include <set>

namespace vramscope::plan {

double Powers::factor(double batchRatio, double sequenceRatio) const {
    double product = 1;
    for (int i = 0; i < batch; ++i) product *= batchRatio;
    for (int i = 0; i < sequence; ++i) product *= sequenceRatio;
    return product;
}

double scale(Timetable& table, const Growths& growths, double batchRatio, double sequenceRatio) {
    const auto resize = [&](std::vector<Block>& blocks, Powers Growth::*powers) {
        for (std::size_t i = 0; i < growths.size(); ++i) {
            const Growth& growth = growths[i];
            if (growth.*powers == Powers() || blocks[i].bytes == 0) continue;
            blocks[i].bytes = bytesNear(static_cast<double>(growth.fixed) +
                                        static_cast<double>(blocks[i].bytes - growth.fixed) *
                                            (growth.*powers).factor(batchRatio, sequenceRatio));
        }
    };
    std::vector<Block> otherwise;
    if (std::ranges::any_of(growths, [](const Growth& each) { return each.powers != each.otherwise; }))
        otherwise = table.blocks;
    resize(table.blocks, &Growth::powers);
    if (otherwise.empty()) return 0;
    resize(otherwise, &Growth::otherwise);
    const auto peak = static_cast<double>(roughPeakOf(table, table.blocks).first);
    return std::abs(static_cast<double>(roughPeakOf(table, otherwise).first) - peak) / std::max(1.0, peak);
}

Growths growthsBySize(const Timetable& table) {
    constexpr std::int64_t kCublasWorkspace = 8'519'680; // PyTorch's default before Hopper.
    std::set<std::int64_t> fixedSizes{kCublasWorkspace};
    for (const Block& block : table.blocks) {
        if (block.purpose == Purpose::Weight) fixedSizes.insert({block.bytes, block.bytes / 2});
    }
    Growths growths(table.blocks.size());
    for (std::size_t i = 0; i < growths.size(); ++i) {
        const Block& block = table.blocks[i];
        const bool isOfPass = block.part == Part::Forward || block.part == Part::Backward;
        if (isOfPass && block.purpose == Purpose::Other && !fixedSizes.contains(block.bytes))
            growths[i] = {{1, 0}, {1, 0}};
    }
    return growths;
}

double growingShare(const Timetable& table, const Growths& growths, Axis axis) {
    const Growths bySize = growthsBySize(table);
    const bool savesAny =
        std::ranges::any_of(table.blocks, [&table](const Block& block) { return table.isSaved(block); });
    std::map<const Pass*, std::pair<double, double>> sums;
    for (std::size_t i = 0; i < growths.size(); ++i) {
        const Block& block = table.blocks[i];
        Growth growth = growths[i];
        const bool grows = growth.powers.on(axis) + growth.otherwise.on(axis) > 0;
        // A workspace is gone before the next block is made, and a parameter's cast has its size.
        const bool lasts = savesAny ? table.isSaved(block) || (table.failure && block.dies == kForever)
                                    : i + 1 == growths.size() || block.dies > table.blocks[i + 1].born;
        if (block.part != Part::Forward || !lasts || (!grows && bySize[i].powers == Powers())) continue;
        auto& [growing, all] = sums[table.passAt(block.born)];
        all += static_cast<double>(block.bytes);
        if (grows) growing += static_cast<double>(block.bytes);
    }
    double share = 0;
    for (const auto& [pass, sum] : sums) share = std::max(share, sum.first / sum.second);
    return share;
}

} // namespace vramscope::plan
