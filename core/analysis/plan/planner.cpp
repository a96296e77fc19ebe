#include "core/analysis/plan/planner.h"

#include <cmath>
#include <deque>
#include <set>

#include "core/analysis/memory/kept_leaks.h"
#include "core/analysis/plan/checkpointing.h"
#include "core/analysis/plan/dimensions.h"
#include "core/analysis/plan/extraction.h"
#include "core/analysis/plan/module_calls.h"
#include "core/analysis/plan/precision.h"
#include "core/analysis/plan/repetition.h"
#include "core/analysis/plan/run_matching.h"
#include "core/analysis/plan/sharding.h"
#include "core/analysis/plan/verdict_on_fit.h"
#include "core/analysis/time/step_times.h"

namespace vramscope::plan {
namespace {

// The most by which each kind of change may be off. docs/planning.md has the errors that were measured.
constexpr double kErrorOfRuns = 0.02, kErrorOfFlow = 0.03, kErrorOfEdit = 0.05, kErrorOfModel = 0.10,
                 kErrorOfGuess = 0.15, kErrorOfWildGuess = 1;
/// How far beyond the recorded batch and sequence those were measured.
constexpr std::array<double, 2> kFurthestTried{8, 4};

constexpr std::array kAxes{Axis::Batch, Axis::Sequence};

std::int64_t volumeOf(const Run& run) {
    return std::max<std::int64_t>(1, run.sizes.batch) * std::max<std::int64_t>(1, run.sizes.sequence);
}

/// Errors of different changes are independent.
void addError(Outcome& outcome, double error) {
    outcome.error = std::hypot(outcome.error, error);
}

void addNote(Outcome& outcome, Note note, double error = 0) {
    outcome.notes.push_back(note);
    addError(outcome, error);
}

} // namespace

std::optional<Lack> lackOfPlan(const Recording& recording, std::optional<MemorySpace> space) {
    if (const auto lack = lackOfBlocks(recording, space)) return lack;
    const SpaceMemory& memory = recording.memory.at(*space);
    if (recording.areTooMany(memory.events.size())) return Lack::Room;
    if (!space->isHost()) return lackOfReplay(recording, space);
    return hasHistory(memory) ? std::nullopt : std::optional(Lack::History);
}

Planner::Planner(std::span<const Run> runs, MemorySpace space, std::optional<Known> known) : space_(space) {
    const auto hasOom = [space](const Run& run) { return !run.recording->memory.at(space).ooms.empty(); };

    base_ = *std::ranges::max_element(runs, {},
                                      [&](const Run& run) { return std::pair(!hasOom(run), volumeOf(run)); });
    const Run& largest = *std::ranges::max_element(
        runs, {}, [&](const Run& run) { return std::pair(volumeOf(run), hasOom(run)); });
    largest_ = largest.sizes;
    if (!known && !space.isHost()) ownWhatIf_ = std::make_unique<WhatIf>(*largest.recording, space);
    whatIf_ = known ? known->whatIf : ownWhatIf_.get();
    const bool hasWorkload = whatIf_ != nullptr && largest.recording == base_.recording;
    const Workload own = hasWorkload ? Workload() : workloadOf(recording(), memory());
    const Workload& workload = hasWorkload ? whatIf_->workload() : own;
    if (!space.isHost() || !recording().gaps.empty())
        flaw_ = space.isHost() ? HistoryFlaw::HasGaps : workload.flaw;
    if (space.isHost() && workload.initialDemands > 0) flaw_ = HistoryFlaw::StartsLate;
    table_ = timetableOf(recording(), memory(), workload);
    flow_ = dataFlowOf(recording(), memory(), table_);
    hasFailed_ = table_.failure || (largest.recording != base_.recording && hasOom(largest));
    hasLeak_ = known ? known->hasLeak
                     : !(table_.failure ? findKeptLeaksBefore(
                                              recording(), memory(),
                                              MemoryEventId(static_cast<std::size_t>(table_.failure->moment)))
                                        : findKeptLeaks(recording(), memory()))
                            .empty();
    isSharded_ = usesFsdp(recording(), memory(), table_);
    optimizer_ = recordedOptimizer(recording());
    stepPace_ = stepPace(recording(), space);
    if (table_.failure) failedStep_ = factsOfFailedStep(recording(), memory(), table_, flow_.get());
    if (flow_ && !hasLeak_) unread_ = findUnread(recording(), memory(), table_, *flow_);
    biasSums_ = findBiasSums(recording(), memory(), table_, flow_.get());
    findGrowths(runs);
    findOtherSizes();
}

void Planner::findGrowths(std::span<const Run> runs) {
    using Reason = Refusal::Reason;
    if (const auto inputs = flow_ ? inputsOfModel(table_, *flow_) : std::vector<const TensorLayout*>();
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
    const FlowGrowths found = flow_ ? growthsByFlow(table_, *flow_, base_.sizes) : FlowGrowths();
    const Growths& byFlow = found.growths;
    std::optional<Refusal> ofRuns;
    // A run that failed shows only a part of the blocks, and data flow shows all.
    const bool prefersFlow =
        !byFlow.empty() && !found.whyNot[0] &&
        std::ranges::any_of(tables, [](const Timetable& table) { return table.failure.has_value(); });
    try {
        if (!others.empty() && !prefersFlow)
            growths_ = growthsByRuns({&recording(), &memory(), &table_, base_.sizes}, others);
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
        whyNot_[index] = size == 0   ? Refusal(Reason::NoRecordedSize, axis)
                         : !flow_    ? Refusal(Reason::NeedsFlowOrRuns, axis)
                         : size == 1 ? Refusal(Reason::SizeOfOne, axis)
                                     : found.whyNot[index];
        for (std::size_t i = 0; i < growths_.size(); ++i) {
            Growth growth = byFlow.empty() ? Growth() : byFlow[i];
            growths_[i].powers.on(axis) = growth.powers.on(axis);
            growths_[i].otherwise.on(axis) = growth.otherwise.on(axis);
            growths_[i].isUnseen |= growth.isUnseen;
        }
    }
}

void Planner::findOtherSizes() {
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

void Planner::requireScalable(Axis axis) const {
    if (const auto& refusal = whyNot_[static_cast<std::size_t>(axis)]) throw Refusal(*refusal);
}

void Planner::resize(Timetable& table, Outcome& outcome) const {
    const Changes& changes = outcome.changes;
    outcome.sizes = {changes.sizes.batch != 0 ? changes.sizes.batch : largest_.batch,
                     changes.sizes.sequence != 0 ? changes.sizes.sequence : largest_.sequence};
    if (changes.batchParts > 1) {
        if (!table.trains() && !(table.failure && failedStep_.isOrdinary))
            throw Refusal(Refusal::Reason::NoTraining);
        scale(table, growthsBySize(table), 1 / static_cast<double>(changes.batchParts), 1);
        return addNote(outcome, Note::BatchBySize, kErrorOfModel);
    }
    std::array<double, 2> ratios{1, 1};
    for (const Axis axis : kAxes) {
        const auto index = static_cast<std::size_t>(axis);
        if (outcome.sizes.on(axis) == base_.sizes.on(axis)) continue;
        requireScalable(axis);
        ratios[index] =
            static_cast<double>(outcome.sizes.on(axis)) / static_cast<double>(base_.sizes.on(axis));
        addError(outcome, isByRuns_[index] ? kErrorOfRuns : kErrorOfFlow);
        if (ratios[index] > kFurthestTried[index] && !outcome.has(Note::FarFromRecorded))
            addNote(outcome, Note::FarFromRecorded, kErrorOfFlow);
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
    if (batchIsGuessed_ && ratios[0] != 1) addNote(outcome, Note::BatchByFlow);
    if (batchIsNotFirst_ && ratios[0] != 1 && !isByRuns_[0]) addNote(outcome, Note::BatchIsNotFirst);
    if (otherSizes_.empty()) return;
    for (Block& block : table.blocks) {
        const auto pass = indexAround(otherSizes_, block.born);
        if (pass && block.purpose == Purpose::Other &&
            (block.dies != kForever || block.part == Part::Forward))
            block.bytes = 0;
    }
    addNote(outcome, Note::OtherSizesLeftOut);
}

void Planner::complete(Timetable& table, Outcome& outcome) const {
    table.tidy();
    if (table.failure && !failedStep_.isOrdinary) {
        table.failure.reset();
        return addNote(outcome, Note::StepUnknown);
    }
    if (table.failure) {
        const auto differs =
            table.failure->part == Part::Optimizer ? std::nullopt : redoFailedPass(table, memory());
        if (differs) {
            addNote(outcome, Note::StepFromEarlier, *differs ? kErrorOfModel : kErrorOfFlow);
        } else {
            const Remainder remainder = finishFailedStep(table, failedStep_);
            addNote(outcome, remainder == Remainder::Unknown ? Note::StepUnknown : Note::StepGuessed,
                    table.failure->part == Part::Optimizer ? kErrorOfEdit
                    : remainder == Remainder::OtherLayers  ? kErrorOfWildGuess
                                                           : kErrorOfGuess);
        }
        const bool hadOptimizer = !table_.optimizerRuns.empty() && table.failure->part != Part::Optimizer;
        table.failure.reset();
        if (!hadOptimizer && table.trains()) {
            if (table.optimizerRuns.empty()) table.optimizerRuns.push_back({table.end + 1, table.end += 2});
            addSecondStep(table);
            // The momentum of an SGD that never ran is not known.
            const OptimizerKind kind = optimizer_ == OptimizerKind::Sgd
                                           ? OptimizerKind::Momentum
                                           : optimizer_.value_or(OptimizerKind::AdamW);
            if (!table.sizesOf(Purpose::Gradient, table.optimizerRuns[0].start).empty())
                replaceOptimizer(table, kind);
            if (!optimizer_ && !outcome.changes.optimizer) addNote(outcome, Note::OptimizerAssumed);
            table.tidy();
        }
    }
    addSecondStep(table);
}

std::optional<double> Planner::shareOfStep(const Timetable& table, std::span<const std::size_t> calls) const {
    const auto sumIn = [&table](std::span<const std::size_t> some, Span span, const auto& measure) {
        double sum = 0;
        for (const std::size_t call : some)
            sum += span.contains(table.calls[call].span.start)
                       ? static_cast<double>(std::invoke(measure, table.calls[call]))
                       : 0;
        return sum;
    };
    // A first step's times are those of warming up, so its allocations stand in for them.
    if (table.steps.empty()) {
        constexpr double kStepsPerForward = 3; // Backward takes about twice as long as forward.
        const Pass& pass = table.passes[0];
        const double forward = pass.backwardStart.value_or(pass.whole.end) - pass.whole.start;
        return sumIn(calls, pass.whole, [](const ModuleCall& call) { return call.span.length(); }) /
               std::max(1.0, forward) / kStepsPerForward;
    }
    if (!recording().metadata.hasTime) return std::nullopt;
    const Span step = table.steps.back();
    const Duration length =
        std::max(timeAt(memory(), step.end) - timeAt(memory(), step.start), stepPace_.value_or(0));
    return sumIn(calls, step, &ModuleCall::time) / static_cast<double>(std::max<Duration>(1, length));
}

void Planner::edit(Timetable& table, Outcome& outcome) const {
    const Changes& changes = outcome.changes;
    if (changes.shards > 1 && isSharded_) throw Refusal(Refusal::Reason::AlreadySharded);
    if (changes.shards > 1 && table.calls.empty()) throw Refusal(Refusal::Reason::NoModules);
    const std::vector<KeptWork> layers =
        changes.shards > 1 ? keptBy(table, layersOf(table)) : std::vector<KeptWork>();
    if (!changes.checkpoint.empty()) {
        if (!table.trains()) throw Refusal(Refusal::Reason::NoTraining);
        const std::vector<KeptWork> work = keptBy(table, callsMatching(table, changes.checkpoint));
        std::vector<std::size_t> recomputed;
        std::set<std::string_view> paths;
        for (const KeptWork& each : work) {
            if (!each.backward) continue;
            recomputed.push_back(each.call);
            const std::string& path = (*table.names)[table.calls[each.call].name].path;
            if (paths.insert(path).second) outcome.checkpointed.push_back(path);
        }
        checkpoint(table, work);
        outcome.extraTime = shareOfStep(table, recomputed);
        recomputed.empty() ? addNote(outcome, Note::NothingToCheckpoint) : addError(outcome, kErrorOfEdit);
    }
    if (changes.optimizer) {
        replaceOptimizer(table, *changes.optimizer);
        addError(outcome, kErrorOfEdit);
    }
    if (changes.shards > 1) {
        shard(table, layers, changes.shards);
        addNote(outcome, Note::Sharding, kErrorOfModel);
    }
    table.tidy();
}

void Planner::addRecordedCurve(const Timetable& table, Outcome& outcome) const {
    const auto momentOf = [&table](std::size_t point) {
        return table.shown.start + table.shown.length() * static_cast<double>(point) / kCurvePoints;
    };
    const auto countAt = [](Moment moment) { return static_cast<std::size_t>(std::max(0.0, moment + 1)); };
    const Timestamp first = timeAt(memory(), table.shown.start + 1), last = timeAt(memory(), table_.end);
    const double pace = static_cast<double>(last - first) / std::max(1.0, table_.end - table.shown.start);
    for (std::size_t i = 0; i < outcome.curve.size(); ++i) {
        const Moment moment = momentOf(i);
        outcome.times.push_back(moment <= table_.end ? std::max(first, timeAt(memory(), moment))
                                                     : last + static_cast<Duration>(std::min(
                                                                  1e17, pace * (moment - table_.end))));
        const std::size_t end =
            std::min(memory().events.size(), countAt(std::min(momentOf(i + 1), table_.end)));
        if (moment > table_.end || end == 0) continue;
        const MemoryTotals high =
            memory()
                .pyramid
                .extent(memory().events, std::min(end, std::max<std::size_t>(1, countAt(moment))) - 1, end)
                .high;
        outcome.recorded.push_back({high.allocated, high.reserved});
    }
}

Outcome Planner::predict(const Changes& changes) const {
    Outcome outcome{changes};
    Timetable table = table_;
    if (changes.dropsUnread) {
        if (!flow_) throw Refusal(Refusal::Reason::DropNeedsFlow);
        dropUnread(table, *flow_, unread_);
        unread_.empty() ? addNote(outcome, Note::NothingToDrop) : addError(outcome, kErrorOfRuns);
    }
    resize(table, outcome);
    if (changes.usesBf16) {
        if (!flow_) throw Refusal(Refusal::Reason::PrecisionNeedsFlow);
        if (!autocast(table, *flow_, table_.blocks)) throw Refusal(Refusal::Reason::NothingToLower);
        // What a failed forward pass would have let go of is not known.
        addError(outcome, table_.failure && !table_.trains() ? 2 * kErrorOfGuess : kErrorOfModel);
    }
    complete(table, outcome);
    edit(table, outcome);
    if (!table_.failure && !table_.trains() && table_.steps.size() < 2) addNote(outcome, Note::NoStep);
    if (hasLeak_) addNote(outcome, Note::Leak);
    if (flaw_)
        addNote(outcome, flaw_ == HistoryFlaw::StartsLate ? Note::StartsLate : Note::HasGaps,
                changes.changesJob() || changes.settings || changes.capacity ? kErrorOfRuns : 0);
    const Scenario scenario{changes.settings.value_or(settings()), changes.capacity};
    const WhatIf::Room room =
        whatIf_ != nullptr ? whatIf_->roomFor(scenario) : WhatIf::Room{changes.capacity};
    outcome.limit = room.limit;
    if (!outcome.limit) addNote(outcome, Note::NoLimit);
    if (outcome.limit && whatIf_ != nullptr && whatIf_->leavesOutContext(scenario))
        addNote(outcome, Note::ContextUnknown);
    if (!space_.isHost() && (outcome.sizes != base_.sizes || changes.batchParts > 1 || changes.usesBf16))
        addNote(outcome, Note::Workspaces);
    judge(
        Replayer(table, scenario.settings,
                 whatIf_ != nullptr ? whatIf_->tieBreak() : AllocatorModel::TieBreak(), room.collectionLevel),
        space_.isHost(), outcome);
    // What the job really did is no prediction.
    const bool isAsRecorded = !changes.changesJob() && !changes.settings && !changes.capacity;
    if (isAsRecorded &&
        (hasFailed_ || (!hasLeak_ && !outcome.isLowerBound() && outcome.limit && table.end == table_.end)))
        outcome.fits = !hasFailed_;
    std::ranges::sort(outcome.notes);
    addRecordedCurve(table, outcome);
    return outcome;
}

std::vector<std::string> Planner::inputShapes() const {
    std::vector<std::string> shapes;
    if (!flow_) return shapes;
    for (const TensorLayout* input : inputsOfModel(table_, *flow_)) shapes.push_back(input->text());
    return shapes;
}

std::vector<std::string> Planner::layers() const {
    constexpr double kAlikeWithin = 1.1;
    Timetable table = table_;
    Outcome unused;
    complete(table, unused);
    std::vector<std::pair<std::string, std::int64_t>> found;
    std::map<std::string, std::size_t> places;
    for (const KeptWork& work : keptBy(table, layersOf(table))) {
        if (work.bytes == 0) continue;
        const std::string& path = (*table.names)[table.calls[work.call].name].path;
        const auto [place, isNew] = places.try_emplace(path, found.size());
        if (isNew) found.emplace_back(path, 0);
        found[place->second].second = std::max(found[place->second].second, work.bytes);
    }
    if (found.empty()) return {};
    const auto most =
        static_cast<double>(std::ranges::max(found, {}, [](const auto& each) { return each.second; }).second);
    std::ranges::stable_sort(found, {}, [most](const auto& each) {
        return std::floor(std::log(most / static_cast<double>(each.second)) / std::log(kAlikeWithin));
    });
    std::vector<std::string> paths;
    paths.reserve(found.size());
    for (auto& [path, bytes] : found) paths.push_back(std::move(path));
    return paths;
}

} // namespace vramscope::plan
