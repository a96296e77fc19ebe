#include "core/analysis/plan/bias_sums.h"

#include "core/base/text.h"

namespace vramscope::plan {
namespace {

constexpr double kFewestRows = 1021, kScratchPerElement = 8, kMostScratch = 120 << 20;

/// Whether it is freed before anything but a few bytes of semaphores has been made and freed.
bool isScratch(const Block& block) {
    constexpr Moment kEvents = 8; // New segments are events too.
    return block.dies - block.born <= kEvents;
}

} // namespace

std::vector<BiasSum> findBiasSums(const Recording& recording, const SpaceMemory& memory,
                                  const Timetable& table, const DataFlow* flow) {
    const std::vector<Block>& blocks = table.blocks;
    bool convolves = false;
    for (const std::string& text : recording.strings) convolves |= contains(text, "nn/modules/conv.py");
    // Without operators, a convolution's gradients look the same, and its sum takes little.
    const auto isMadeBy = [&](std::size_t i, std::string_view name) {
        const SliceId op = memory.events[blocks[i].event].op;
        return op ? recording.text(recording.slices[op].name) == name
                  : !convolves && (name != "aten::sum" || blocks[i].purpose == Purpose::Gradient);
    };
    std::vector<BiasSum> sums;
    std::array<std::size_t, 3> last{}; // The gradients of the input, the weight and the bias.
    for (std::size_t i = 0; i < blocks.size() && !table.isOnHost; ++i) {
        const bool isWorkspace = i + 1 < blocks.size() && blocks[i].dies < blocks[i + 1].born;
        if (blocks[i].part != Part::Backward || isWorkspace) continue;
        last = {last[1], last[2], i};
        const auto [input, weight, bias] =
            std::tuple(blocks[last[0]].bytes, blocks[last[1]].bytes, blocks[i].bytes);
        const TensorLayout* layout = flow != nullptr ? flow->blocks[i].layout : nullptr;
        const std::int64_t element = layout != nullptr ? layout->type.bytes : std::int64_t{sizeof(float)};
        if (weight <= bias || weight % bias != 0 || input % (weight / bias * element) != 0 ||
            blocks[last[0]].purpose != Purpose::Other || !isMadeBy(last[0], "aten::mm") ||
            !isMadeBy(last[1], "aten::mm") || !isMadeBy(i, "aten::sum"))
            continue;
        BiasSum sum{last[0], i};
        sum.columns = static_cast<double>(bias) / static_cast<double>(element);
        sum.rows = static_cast<double>(input) * sum.columns / static_cast<double>(weight);
        if (i + 2 < blocks.size() && isScratch(blocks[i + 1]) && blocks[i + 2].bytes < bias &&
            blocks[i + 2].dies < blocks[i + 1].dies)
            sum.scratch = i + 1;
        if (sum.scratch != kNone || sum.rows < kFewestRows) sums.push_back(sum);
    }
    return sums;
}

void resizeBiasSums(Timetable& table, std::span<const Block> recorded, std::span<const BiasSum> sums) {
    for (const BiasSum& sum : sums) {
        const double ratio = static_cast<double>(table.blocks[sum.inputGradient].bytes) /
                             static_cast<double>(recorded[sum.inputGradient].bytes);
        const double before = sum.scratch != kNone ? static_cast<double>(recorded[sum.scratch].bytes) : 0;
        const double wanted = std::max(before, kScratchPerElement * sum.rows * sum.columns) * ratio;
        const bool hasTooFewRows =
            sum.rows * ratio < kFewestRows && (sum.scratch == kNone || sum.rows >= kFewestRows);
        const std::int64_t bytes =
            hasTooFewRows ? 0
                          : bytesNear(ratio == 1 ? before : std::min(wanted, std::max(before, kMostScratch)));
        const Block& result = table.blocks[sum.result];
        if (sum.scratch != kNone) {
            table.blocks[sum.scratch].bytes = bytes;
        } else if (bytes > 0) {
            table.blocks.push_back(
                result.sibling(bytes, {result.born + kInstant, result.born + 2 * kInstant}));
        }
    }
}

} // namespace vramscope::plan
