#include "core/analysis/findings/peak.h"

#include "core/analysis/memory/moments.h"
#include "core/analysis/query/steps.h"

namespace vramscope {
namespace {

std::optional<plan::Outcome> usualRelief(Examination& exam, const Peak& peak) {
    using Kind = Relief::Kind;
    const Kind kind = peak.relief.kind;
    const bool isPlannable =
        kind >= Kind::Activations && kind <= Kind::Temporaries && exam.memory.ooms.empty();
    const plan::Planner* planner =
        isPlannable && !exam.recording.stepsOf(StepKind::Backward).empty() ? exam.planner() : nullptr;
    if (planner == nullptr) return std::nullopt;
    const bool isAdam = planner->optimizer() == plan::OptimizerKind::AdamW;
    plan::Changes changes;
    if (kind == Kind::Activations) {
        const std::vector<std::string> layers = planner->layers();
        changes.checkpoint = plan::patternsFor(layers, layers);
    }
    if (kind == Kind::RecomputedActivations) changes.batchParts = 2;
    if (kind == Kind::OptimizerState && isAdam) changes.optimizer = plan::OptimizerKind::EightBit;
    if (kind == Kind::Temporaries && isAdam) changes.optimizer = plan::OptimizerKind::Fused;
    if (kind == Kind::Parameters && !exam.space.isHost()) changes.shards = plan::kRanksOfMachine;
    auto outcome = changes.changesJob() ? exam.predict(changes) : std::nullopt;
    const std::int64_t before = exam.memory.peak.allocated;
    const bool helps = outcome && !outcome->has(plan::Note::Leak) &&
                       before - outcome->peak.allocated > before / plan::kWorthNamingFromOneIn;
    return helps ? outcome : std::nullopt;
}

} // namespace

std::vector<Peak> Peak::find(Examination& exam) {
    const Recording& recording = exam.recording;
    const SpaceMemory& memory = exam.memory;
    if (memory.peak.allocated <= 0 || !recording.metadata.hasLifetimes) return {};
    const std::size_t moment = momentAt(memory, std::nullopt);
    Peak peak{exam.placeAt(memory.peakOfBlocks())};
    if (recording.hasStepsFor(exam.space)) {
        peak.phase = phaseAt(recording, peak.time);
        peak.stage = stageAt(recording, peak.time);
        peak.step = stepAt(recording, peak.time);
    }
    peak.isEstimate = exam.space.isHost() && recording.metadata.notices.contains(notice::kCpuEstimate);
    peak.holders = exam.largestHoldersAt(moment);
    const auto located = std::find_if(peak.holders.begin(), peak.holders.end(), [](const Holder& holder) {
        return locatedSite(holder.group) != nullptr;
    });
    if (located != peak.holders.end()) {
        blame(peak, *located);
        peak.bytesOfSite = located->bytes;
    }
    peak.relief = reliefAt(exam, moment, peak.time);
    peak.relieved = usualRelief(exam, peak);
    return {peak};
}

} // namespace vramscope
