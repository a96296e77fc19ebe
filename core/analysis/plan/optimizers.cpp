#include "core/analysis/plan/optimizers.h"

#include "core/analysis/plan/refusal.h"
#include "core/base/text.h"
#include "core/torch/frames.h"

namespace vramscope::plan {
namespace {

std::vector<std::int64_t> stateFor(OptimizerKind kind, std::int64_t parameter) {
    // bitsandbytes keeps a byte for each element and a float for each block of them, and leaves small tensors
    // in 32 bits.
    constexpr std::int64_t kFloat = 4, kElementsInBlock = 256, kFewestQuantised = 4096;
    const std::int64_t elements = parameter / kFloat,
                       scales = (elements + kElementsInBlock - 1) / kElementsInBlock * kFloat;
    switch (kind) {
    case OptimizerKind::Sgd:
        return {};
    case OptimizerKind::Momentum:
        return {parameter};
    case OptimizerKind::Fused:
        return {kFloat, parameter, parameter};
    case OptimizerKind::EightBit:
        if (elements >= kFewestQuantised) return {elements, elements, scales, scales};
        [[fallthrough]];
    default:
        return {parameter, parameter};
    }
}

/// Where an optimizer allocates nothing, a snapshot does not show it. It then follows the backward passes.
std::vector<Span> runsOf(const Timetable& table) {
    if (table.optimizerRuns.size() >= std::min<std::size_t>(2, table.passes.size()))
        return table.optimizerRuns;
    std::vector<Span> runs;
    for (const Pass& pass : table.passes) {
        if (pass.backwardStart) runs.push_back({pass.whole.end, pass.whole.end + 0.25});
    }
    return runs;
}

/// On a GPU, Adam takes the square roots of all second moments at once. On the CPU it goes one by one.
void addTemporaries(Timetable& table, std::span<const std::int64_t> gradients, Moment start,
                    const Block& model) {
    constexpr Moment kLength = 0.1;
    const Moment turn = kLength / static_cast<Moment>(gradients.size() + 1);
    for (std::size_t i = 0; i < gradients.size(); ++i) {
        const Moment born = start + turn * static_cast<Moment>(i);
        table.blocks.push_back(
            model.sibling(gradients[i], {born, table.isOnHost ? born + turn / 2 : start + kLength}));
        if (table.isOnHost) table.blocks.push_back(model.sibling(gradients[i], {born, born + 1.25 * turn}));
    }
}

} // namespace

std::optional<OptimizerKind> optimizerNamed(std::string_view name) {
    std::string rest = lowerCase(name);
    const auto has = [&rest](std::string_view word) {
        const std::size_t at = rest.find(word);
        if (at != std::string::npos) rest.erase(at, word.size());
        return at != std::string::npos;
    };
    std::erase_if(
        rest, [](char letter) { return letter == '-' || letter == '_' || letter == '+' || letter == ' '; });
    const bool isAdam = has("adamw") || has("adam"), isSgd = has("sgd");
    std::optional<OptimizerKind> kind;
    if (isSgd) kind = OptimizerKind::Sgd;
    if (isAdam) kind = OptimizerKind::AdamW;
    if (!isAdam && has("momentum")) kind = OptimizerKind::Momentum;
    if (!isSgd && has("fused")) kind = OptimizerKind::Fused;
    if (!isSgd && has("8bit")) kind = OptimizerKind::EightBit;
    has("torch");
    has("bnb");
    return rest.empty() ? kind : std::nullopt;
}

std::optional<OptimizerKind> recordedOptimizer(const Recording& recording) {
    std::optional<OptimizerKind> kind;
    for (const std::string& text : recording.strings) {
        const std::size_t mark = text.starts_with("Optimizer.") ? text.find('#') : std::string::npos;
        if (mark != std::string::npos)
            return optimizerNamed(text.substr(mark + 1, text.find('.', mark) - mark - 1));
        if (!kind && isInOptimizerPackage(text))
            kind = optimizerNamed(fileNameOf(text).substr(0, fileNameOf(text).find('.')));
    }
    return kind;
}

void replaceOptimizer(Timetable& table, OptimizerKind kind) {
    if (!table.trains()) throw Refusal(Refusal::Reason::NoTraining);
    const std::vector<Span> runs = runsOf(table);
    std::vector<std::int64_t> gradients;
    for (const Purpose purpose : {Purpose::Gradient, Purpose::Bucket}) {
        for (std::size_t i = 0; i < runs.size() && gradients.empty(); ++i)
            gradients = table.sizesOf(purpose, runs[i].start);
    }
    if (gradients.empty()) throw Refusal(Refusal::Reason::NoGradients);
    std::ranges::reverse(gradients); // Into the order of the parameters.
    Block model{.part = Part::Optimizer};
    Moment stateBorn = runs[0].start + kInstant;
    for (Block& block : table.blocks) {
        if (block.purpose == Purpose::Gradient) model.arena = block.arena;
        if (block.purpose == Purpose::OptimizerState && block.born < runs[0].start)
            stateBorn = std::min(stateBorn, block.born);
        if (block.purpose == Purpose::OptimizerState || block.part == Part::Optimizer) block.bytes = 0;
    }
    for (const std::int64_t gradient : gradients) {
        for (const std::int64_t size : stateFor(kind, gradient))
            table.blocks.push_back(model.sibling(size, {stateBorn, kForever}, Purpose::OptimizerState));
    }
    for (const Span& run : runs) {
        if (kind == OptimizerKind::AdamW) addTemporaries(table, gradients, run.start + 2 * kInstant, model);
    }
}

} // namespace vramscope::plan
