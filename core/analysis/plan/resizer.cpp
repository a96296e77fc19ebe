#include "core/analysis/plan/resizer.h"

#include <deque>

#include "core/analysis/plan/dimensions.h"
#include "core/analysis/plan/extraction.h"
#include "core/analysis/plan/run_matching.h"

namespace vramscope::plan {
namespace {

/// How far beyond the recorded batch and sequence the errors were measured.
constexpr std::array<double, 2> kFurthestTried{8, 4};
constexpr std::array kAxes{Axis::Batch, Axis::Sequence};

} // namespace

Resizer::Resizer(std::span<const Run> runs, const Run& base, MemorySpace space, const Timetable& table,
                 const DataFlow* flow)
    : base_(base),
      space_(space),
      table_(table),
      flow_(flow),
      largest_(std::ranges::max(runs, {}, volumeOf).sizes),
      biasSums_(findBiasSums(*base.recording, base.recording->memory.at(space), table, flow)) {
    findGrowths(runs);
    findOtherSizes();
}

void Resizer::findGrowths(std::span<const Run> runs) {
    using Reason = Refusal::Reason;
    if (const auto inputs =
            flow_ != nullptr ? inputsOfModel(table_, *flow_) : std::vector<const TensorLayout*>();
        !inputs.empty() && inputs[0]->sizes.size() > 1) {
        batchIsGuessed_ = base_.sizes.batch == 0;
        if (batchIsGuessed_) largest_.batch = base_.sizes.batch = inputs[0]->sizes[0];
        batchIsNotFirst_ = base_.sizes.batch != inputs[0]->sizes[0];
    }
    std::deque<Timetable> tables;
    std::vector<SizedRun> others;
    for (const Run& run : runs) {
        if (run.sizes == base_.sizes || (batchIsGuessed_ && run.sizes.sequence == base_.sizes.sequence))
            continue;
        const SpaceMemory& itsMemory = run.recording->memory.at(space_);
        const auto smaller =
            std::ranges::count_if(runs, [&run](const Run& each) { return volumeOf(each) < volumeOf(run); });
        tables.push_back(run.recording == base_.recording
                             ? passOfSize(table_, smaller, runs.size())
                             : timetableOf(*run.recording, itsMemory, workloadOf(*run.recording, itsMemory)));
        others.push_back({run.recording,
                          &itsMemory,
                          &tables.back(),
                          {batchIsGuessed_ ? base_.sizes.batch : run.sizes.batch, run.sizes.sequence}});
    }
    growths_.resize(table_.blocks.size());
    const FlowGrowths found = flow_ != nullptr ? growthsByFlow(table_, *flow_, base_.sizes) : FlowGrowths();
    const Growths& byFlow = found.growths;
    std::optional<Refusal> ofRuns;
    // A run that failed shows only a part of the blocks, and data flow shows all.
    const bool prefersFlow =
        !byFlow.empty() && !found.whyNot[0] &&
        std::ranges::any_of(tables, [](const Timetable& table) { return table.failure.has_value(); });
    try {
        if (!others.empty() && !prefersFlow)
            growths_ = growthsByRuns(
                {base_.recording, &base_.recording->memory.at(space_), &table_, base_.sizes}, others);
    } catch (const Refusal& refusal) {
        if (refusal.reason != Reason::RunsChangeAlike || byFlow.empty()) ofRuns = refusal;
        others.clear();
    }
    for (const BiasSum& sum : biasSums_) {
        if (sum.scratch != kNone) growths_[sum.scratch] = {};
    }
    for (const Axis axis : kAxes) {
        const auto index = static_cast<std::size_t>(axis);
        const std::int64_t size = base_.sizes.on(axis);
        isByRuns_[index] = !prefersFlow && std::ranges::any_of(others, [&](const SizedRun& run) {
            return run.sizes.on(axis) != size;
        });
        if (ofRuns || isByRuns_[index]) {
            whyNot_[index] = ofRuns;
            continue;
        }
        whyNot_[index] = size == 0          ? Refusal(Reason::NoRecordedSize, axis)
                         : flow_ == nullptr ? Refusal(Reason::NeedsFlowOrRuns, axis)
                         : size == 1        ? Refusal(Reason::SizeOfOne, axis)
                                            : found.whyNot[index];
        for (std::size_t i = 0; i < growths_.size(); ++i) {
            Growth growth = byFlow.empty() ? Growth() : byFlow[i];
            growths_[i].powers.on(axis) = growth.powers.on(axis);
            growths_[i].otherwise.on(axis) = growth.otherwise.on(axis);
            growths_[i].isUnseen |= growth.isUnseen;
        }
    }
}

void Resizer::findOtherSizes() {
    std::vector<double> growing(table_.passes.size());
    for (std::size_t i = 0; i < growths_.size(); ++i) {
        const auto pass = indexAround(table_.passes, table_.blocks[i].born, &Pass::whole);
        if (pass && growths_[i].powers != Powers())
            growing[*pass] += static_cast<double>(table_.blocks[i].bytes);
    }
    const double most = growing.empty() ? 0 : std::ranges::max(growing);
    constexpr double kTrifle = 0.01;
    for (std::size_t i = 0; i < growing.size() && !table_.failure; ++i) {
        if (table_.passes[i].backwardStart && growing[i] < kTrifle * most)
            otherSizes_.push_back(table_.passes[i].whole);
    }
}

void Resizer::requireScalable(Axis axis) const {
    if (const auto& refusal = whyNot_[static_cast<std::size_t>(axis)]) throw Refusal(*refusal);
}

void Resizer::resize(Timetable& table, Outcome& outcome) const {
    const Changes& changes = outcome.changes;
    outcome.sizes = {changes.sizes.batch != 0 ? changes.sizes.batch : largest_.batch,
                     changes.sizes.sequence != 0 ? changes.sizes.sequence : largest_.sequence};
    if (changes.batchParts > 1) {
        scale(table, growthsBySize(table), 1 / static_cast<double>(changes.batchParts), 1);
        return outcome.add(Note::BatchBySize, kErrorOfModel);
    }
    std::array<double, 2> ratios{1, 1};
    for (const Axis axis : kAxes) {
        const auto index = static_cast<std::size_t>(axis);
        if (outcome.sizes.on(axis) == base_.sizes.on(axis)) continue;
        requireScalable(axis);
        ratios[index] =
            static_cast<double>(outcome.sizes.on(axis)) / static_cast<double>(base_.sizes.on(axis));
        outcome.addError(isByRuns_[index] ? kErrorOfRuns : kErrorOfFlow);
        if (ratios[index] > kFurthestTried[index] && !outcome.has(Note::FarFromRecorded))
            outcome.add(Note::FarFromRecorded, kErrorOfFlow);
    }
    if (ratios[0] == 1 && ratios[1] == 1) return;
    const double doubt = scale(table, growths_, ratios[0], ratios[1]);
    if (doubt > kErrorOfFlow) {
        Timetable seenOnly = table_;
        Growths seen = growths_;
        for (Growth& growth : seen) growth.otherwise = growth.isUnseen ? growth.powers : growth.otherwise;
        const Axis axis = ratios[0] != 1 ? Axis::Batch : Axis::Sequence;
        if (isByRuns_[static_cast<std::size_t>(axis)]) throw Refusal(Refusal::Reason::RunsDiffer);
        throw Refusal(scale(seenOnly, seen, ratios[0], ratios[1]) < doubt / 2
                          ? Refusal::Reason::UnseenShapes
                          : Refusal::Reason::AmbiguousSize,
                      axis, base_.sizes.on(axis), inputShapes());
    }
    outcome.error += doubt;
    resizeBiasSums(table, table_.blocks, biasSums_);
    if (batchIsGuessed_ && ratios[0] != 1) outcome.add(Note::BatchByFlow);
    if (batchIsNotFirst_ && ratios[0] != 1 && !isByRuns_[0]) outcome.add(Note::BatchIsNotFirst);
    if (otherSizes_.empty()) return;
    for (Block& block : table.blocks) {
        const auto pass = indexAround(otherSizes_, block.born);
        if (pass && block.purpose == Purpose::Other &&
            (block.dies != kForever || block.part == Part::Forward))
            block.bytes = 0;
    }
    outcome.add(Note::OtherSizesLeftOut);
}

std::vector<std::string> Resizer::inputShapes() const {
    std::vector<std::string> shapes;
    if (flow_ == nullptr) return shapes;
    for (const TensorLayout* input : inputsOfModel(table_, *flow_)) shapes.push_back(input->text());
    return shapes;
}

} // namespace vramscope::plan
