#include "core/analysis/plan/planner.h"

#include <cmath>
#include <set>

#include "core/analysis/memory/kept_leaks.h"
#include "core/analysis/plan/checkpointing.h"
#include "core/analysis/plan/extraction.h"
#include "core/analysis/plan/module_calls.h"
#include "core/analysis/plan/precision.h"
#include "core/analysis/plan/repetition.h"
#include "core/analysis/plan/sharding.h"
#include "core/analysis/plan/verdict_on_fit.h"
#include "core/analysis/time/step_times.h"

namespace vramscope::plan {

std::optional<Lack> lackOfPlan(const Recording& recording, std::optional<MemorySpace> space) {
    if (const auto lack = lackOfBlocks(recording, space)) return lack;
    if (!recording.memory.contains(*space)) return Lack::Memory;
    const SpaceMemory& memory = recording.memory.at(*space);
    if (recording.isSampled()) return Lack::Unsampled;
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
    const auto findsLeak = [this] {
        if (!table_.failure) return !findKeptLeaks(recording(), memory()).empty();
        return !findKeptLeaksBefore(recording(), memory(),
                                    MemoryEventId(static_cast<std::size_t>(table_.failure->moment)))
                    .empty();
    };
    hasLeak_ = known && known->hasLeak ? *known->hasLeak : findsLeak();
    isSharded_ = usesFsdp(recording(), memory(), table_);
    optimizer_ = recordedOptimizer(recording());
    stepPace_ = stepPace(recording(), space);
    if (table_.failure) failedStep_ = factsOfFailedStep(recording(), memory(), table_, flow_.get());
    // A read may have been among the events that were dropped.
    if (flow_ && !hasLeak_ && recording().gaps.empty())
        unread_ = findUnread(recording(), memory(), table_, *flow_);
    resizer_ = std::make_unique<Resizer>(runs, base_, space, table_, flow_.get());
}

void Planner::complete(Timetable& table, Outcome& outcome) const {
    table.tidy();
    if (table.failure && !failedStep_.isOrdinary) {
        table.failure.reset();
        return outcome.add(Note::StepUnknown);
    }
    if (table.failure) {
        const auto differs =
            table.failure->part == Part::Optimizer ? std::nullopt : redoFailedPass(table, memory());
        if (differs) {
            outcome.add(Note::StepFromEarlier, *differs ? kErrorOfModel : kErrorOfFlow);
        } else {
            const Remainder remainder = finishFailedStep(table, failedStep_);
            outcome.add(remainder == Remainder::Unknown ? Note::StepUnknown : Note::StepGuessed,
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
            if (!optimizer_ && !outcome.changes.optimizer) outcome.add(Note::OptimizerAssumed);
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
        recomputed.empty() ? outcome.add(Note::NothingToCheckpoint) : outcome.addError(kErrorOfEdit);
    }
    if (changes.optimizer) {
        replaceOptimizer(table, *changes.optimizer);
        outcome.addError(kErrorOfEdit);
    }
    if (changes.shards > 1) {
        shard(table, layers, changes.shards);
        outcome.add(Note::Sharding, kErrorOfModel);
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
        unread_.empty() ? outcome.add(Note::NothingToDrop) : outcome.addError(kErrorOfRuns);
    }
    if (changes.batchParts > 1 && !table.trains() && !(table.failure && failedStep_.isOrdinary))
        throw Refusal(Refusal::Reason::NoTraining);
    resizer_->resize(table, outcome);
    if (changes.usesBf16) {
        if (!flow_) throw Refusal(Refusal::Reason::PrecisionNeedsFlow);
        if (!autocast(table, *flow_, table_.blocks)) throw Refusal(Refusal::Reason::NothingToLower);
        // What a failed forward pass would have let go of is not known.
        outcome.addError(table_.failure && !table_.trains() ? 2 * kErrorOfGuess : kErrorOfModel);
    }
    complete(table, outcome);
    edit(table, outcome);
    if (!table_.failure && !table_.trains() && table_.steps.size() < 2) outcome.add(Note::NoStep);
    if (hasLeak_) outcome.add(Note::Leak);
    if (flaw_)
        outcome.add(flaw_ == HistoryFlaw::StartsLate ? Note::StartsLate : Note::HasGaps,
                    changes.changesJob() || changes.settings || changes.capacity ? kErrorOfRuns : 0);
    const Scenario scenario{changes.settings.value_or(settings()), changes.capacity};
    const WhatIf::Room room =
        whatIf_ != nullptr ? whatIf_->roomFor(scenario) : WhatIf::Room{changes.capacity};
    outcome.limit = room.limit;
    if (!outcome.limit) outcome.add(Note::NoLimit);
    if (outcome.limit && whatIf_ != nullptr && whatIf_->leavesOutContext(scenario))
        outcome.add(Note::ContextUnknown);
    if (!space_.isHost() &&
        (outcome.sizes != resizer_->sizesOfBase() || changes.batchParts > 1 || changes.usesBf16))
        outcome.add(Note::Workspaces);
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
