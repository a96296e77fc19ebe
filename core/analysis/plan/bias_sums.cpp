#include "core/analysis/plan/bias_sums.h"

#include <bit>
#include <cmath>

#include "core/base/text.h"

namespace vramscope::plan {
namespace {

/// As ATen/native/cuda/Reduce.cuh sizes it, on a GPU with the multiprocessors of an A100.
double scratchFor(double rows, std::int64_t columns) {
    constexpr double kThreads = 512, kWarp = 32, kResidentThreads = 108 * 2048, kFewestValues = 16,
                     kMostValues = 256;
    const std::int64_t together = columns % 4 == 0 ? 4 : columns % 2 == 0 ? 2 : 1;
    const auto outputs = static_cast<std::uint64_t>(std::max<std::int64_t>(1, columns / together));
    const double threads = kThreads / static_cast<double>(together),
                 width = std::min(static_cast<double>(std::bit_floor(outputs)), kWarp);
    const double valuesEach = std::ceil(rows * width / threads),
                 grid = std::ceil(static_cast<double>(outputs) / width);
    if (columns < 2 || valuesEach < kMostValues || grid > kResidentThreads / threads) return 0;
    const double groups = std::max(
        std::min(std::ceil(kResidentThreads / threads / grid), std::ceil(valuesEach / kFewestValues)),
        std::ceil(valuesEach / kMostValues));
    return groups > 1 ? sizeof(float) * static_cast<double>(columns * together) * groups * width : 0;
}

/// In memory events, of which new segments and a few bytes of semaphores are some.
constexpr Moment kSoon = 8;
constexpr std::int64_t kLargestSemaphores = 16 << 10;

std::vector<BiasSum> sumsInFlow(const DataFlow& flow) {
    std::vector<BiasSum> sums;
    for (const Operation& op : flow.operations) {
        if (op.name != "sum" || op.inputs.empty() || op.results.empty()) continue;
        const Use &input = op.inputs[0], &result = op.results[0];
        if (input.block == kNone || result.block == kNone || input.layout->sizes.empty() ||
            result.layout->sizes.empty())
            continue;
        const std::int64_t last = input.layout->sizes.back();
        const bool isOverRows = last > 1 && input.layout->strides.back() == 1 &&
                                result.layout->elements() == static_cast<double>(last) &&
                                result.layout->sizes.back() == last;
        const std::int64_t columns = isOverRows ? last : 1;
        sums.push_back({input.block, result.block, kNone,
                        input.layout->elements() / static_cast<double>(columns), columns});
    }
    return sums;
}

/// A linear layer's backward makes the gradient of its input, if that needs one, then its weight's and then
/// its bias's.
std::vector<BiasSum> sumsBySizes(const Recording& recording, const SpaceMemory& memory,
                                 const Timetable& table) {
    constexpr std::int64_t kFloat = sizeof(float);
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
    std::array<std::size_t, 3> last{};
    for (std::size_t i = 0; i < blocks.size(); ++i) {
        const bool isWorkspace = i + 1 < blocks.size() && blocks[i].dies < blocks[i + 1].born;
        if (blocks[i].part != Part::Backward || isWorkspace) continue;
        last = {last[1], last[2], i};
        const auto [earlier, weight, bias] =
            std::tuple(blocks[last[0]].bytes, blocks[last[1]].bytes, blocks[i].bytes);
        if (weight <= bias || weight % bias != 0 || blocks[last[0]].purpose != Purpose::Other ||
            !isMadeBy(last[1], "aten::mm") || !isMadeBy(i, "aten::sum"))
            continue;
        // With no gradient for its input, the block before is the one that it was given.
        const bool isOfInput = isMadeBy(last[0], "aten::mm") && earlier % (weight / bias * kFloat) == 0 &&
                               !(blocks[last[0]].dies < blocks[i].born + kSoon && earlier % bias == 0);
        const std::int64_t rows = earlier / (isOfInput ? weight / bias * kFloat : bias);
        if (isOfInput || earlier % bias == 0)
            sums.push_back({last[0], i, kNone, static_cast<double>(rows), bias / kFloat});
    }
    return sums;
}

} // namespace

std::vector<BiasSum> findBiasSums(const Recording& recording, const SpaceMemory& memory,
                                  const Timetable& table, const DataFlow* flow) {
    if (table.isOnHost) return {};
    const std::vector<Block>& blocks = table.blocks;
    std::vector<BiasSum> sums = flow != nullptr ? sumsInFlow(*flow) : sumsBySizes(recording, memory, table);
    for (BiasSum& sum : sums) {
        const std::size_t next = sum.result + 1;
        if (next + 1 < blocks.size() && blocks[next].dies < blocks[next].born + kSoon &&
            blocks[next + 1].dies < blocks[next].dies && blocks[next + 1].bytes <= kLargestSemaphores)
            sum.scratch = next;
    }
    // Where the recording does not bear the rule out, it is not used.
    std::erase_if(sums, [](const BiasSum& sum) {
        return sum.scratch == kNone && (sum.columns < 2 || scratchFor(sum.rows, sum.columns) > 0);
    });
    return sums;
}

void resizeBiasSums(Timetable& table, std::span<const Block> recorded, std::span<const BiasSum> sums) {
    for (const BiasSum& sum : sums) {
        const double ratio = static_cast<double>(table.blocks[sum.inputGradient].bytes) /
                             static_cast<double>(recorded[sum.inputGradient].bytes);
        const double bytes = scratchFor(sum.rows * ratio, sum.columns);
        const Block& result = table.blocks[sum.result];
        if (sum.scratch != kNone) {
            // That of another kind of sum is taken to grow with what it reads, as far as the rule's can.
            constexpr double kMostScratch = 108 << 20;
            const double before = static_cast<double>(recorded[sum.scratch].bytes),
                         byRule = scratchFor(sum.rows, sum.columns);
            const double after = byRule > 0 ? before * bytes / byRule
                                            : std::min(before * ratio, std::max(before, kMostScratch));
            table.blocks[sum.scratch].bytes = after > 0 ? bytesNear(after) : 0;
        } else if (bytes > 0) {
            table.blocks.push_back(
                result.sibling(bytesNear(bytes), {result.born + kInstant, result.born + 2 * kInstant}));
        }
    }
}

} // namespace vramscope::plan
