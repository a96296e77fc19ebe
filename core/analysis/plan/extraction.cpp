#include "core/analysis/plan/extraction.h"

#include "core/analysis/memory/categories.h"
#include "core/analysis/owners/censuses.h"
#include "core/analysis/plan/module_calls.h"
#include "core/analysis/plan/refusal.h"
#include "core/torch/frames.h"

namespace vramscope::plan {
namespace {

/// A recording with more memory events gives only its first steps and those around its peak.
constexpr Moment kMostEvents = 60'000;

class TimetableReader {
public:
    TimetableReader(const Recording& recording, const SpaceMemory& memory, const Workload& workload)
        : recording_(recording), memory_(memory), workload_(workload) {}

    Timetable run() {
        table_.isOnHost = memory_.space.isHost();
        table_.privatePools = workload_.privatePools;
        table_.privatePools.resize(std::max<std::size_t>(1, table_.privatePools.size()));
        findFailure();
        readPhases();
        readSteps();
        chooseStretches();
        readBlocks();
        findPurposes();
        readModuleCalls(recording_, memory_, table_);
        return std::move(table_);
    }

private:
    /// cuDNN asks for a large workspace, and for a smaller one if that fails. The step goes on then.
    bool isSurvived(MemoryEventId oom) const {
        const MemoryEvent failed = memory_.events[oom];
        for (std::size_t i = oom.index() + 1; i < memory_.events.size(); ++i) {
            const MemoryEvent next = memory_.events[i];
            if (next.endsBlock() || next.action == MemoryAction::OutOfMemory)
                return next.action == MemoryAction::OutOfMemory && isSameCall(failed, next);
            if (next.action == MemoryAction::Alloc) return isSameCall(failed, next);
        }
        return false;
    }

    static bool isSameCall(const MemoryEvent& failed, const MemoryEvent& next) {
        return next.size < failed.size &&
               (failed.op ? failed.op == next.op : failed.stack && failed.stack == next.stack);
    }

    void findFailure() {
        table_.end = static_cast<Moment>(memory_.events.size()) - 0.5;
        for (const MemoryEventId oom : memory_.ooms) {
            if (isSurvived(oom)) continue;
            table_.failure = {static_cast<Moment>(oom.index())};
            table_.end = table_.failure->moment + 0.5;
            return;
        }
    }

    /// A snapshot's phase ends with its last allocation, and the frees after that belong to it too.
    Moment withTrailingFrees(Moment end) const {
        if (recording_.metadata.hasOperators || end < 0) return end;
        auto next = static_cast<std::size_t>(end + 1);
        const StackId stack = memory_.events[next - 1].stack;
        for (; next < memory_.events.size(); ++next) {
            const MemoryEvent event = memory_.events[next];
            if (event.makesBlock() || (event.stack && event.stack != stack) ||
                event.action == MemoryAction::SegmentAlloc)
                break;
        }
        return static_cast<Moment>(next) - 0.5;
    }

    void readPhases() {
        if (!recording_.hasStepsFor(memory_.space)) return;
        std::vector<Pass>& passes = table_.passes;
        bool isOpen = false;
        for (const Phase& phase : recording_.phases) {
            Span span = momentsOf(memory_, phase.range);
            if (span.start >= table_.end) break;
            if (phase.kind != PhaseKind::Forward) span.end = withTrailingFrees(span.end);
            span.end = std::min(span.end, table_.end);
            if (phase.kind == PhaseKind::Optimizer) {
                table_.optimizerRuns.push_back(span);
            } else if (!isOpen) {
                if (!passes.empty())
                    span.start = std::clamp(passes.back().whole.end + kInstant, span.start,
                                            std::max(span.start, span.end));
                passes.push_back({span});
            }
            if (phase.kind != PhaseKind::Optimizer) passes.back().whole.end = span.end;
            if (phase.kind == PhaseKind::Backward) passes.back().backwardStart = span.start;
            isOpen = phase.kind == PhaseKind::Forward;
        }
        if (!table_.failure) return;
        // Without operators, a phase shows only up to its last allocation that succeeded.
        const bool endsInOptimizer =
            !table_.optimizerRuns.empty() &&
            (passes.empty() || table_.optimizerRuns.back().start >= passes.back().whole.end);
        const FrameRole role = roleOfFailure();
        if (role == FrameRole::Optimizer) {
            if (!endsInOptimizer) table_.optimizerRuns.push_back({table_.end - 1, 0});
            table_.optimizerRuns.back().end = table_.end;
        } else if (!passes.empty() && !endsInOptimizer && (isOpen || role == FrameRole::Backward)) {
            passes.back().whole.end = table_.end;
            if (role == FrameRole::Backward && isOpen) passes.back().backwardStart = table_.end - 1;
        } else if (!passes.empty() || role == FrameRole::Module) {
            passes.push_back({{table_.end - 1 + kInstant, table_.end}});
        }
        table_.failure->part = passes.empty() ? Part::Setup : table_.partAt(table_.failure->moment);
    }

    FrameRole roleOfFailure() const {
        const Moment moment = table_.end - 0.5;
        if (table_.isInBackward(moment)) return FrameRole::Backward;
        if (indexAround(table_.optimizerRuns, moment)) return FrameRole::Optimizer;
        bool isOfProgram = false;
        for (StackId id = memory_.events[static_cast<std::size_t>(moment)].stack; id;
             id = recording_.stacks[id].parent) {
            const std::string_view function = recording_.text(recording_.stacks[id].function);
            const FrameRole role = roleOfFrame(recording_.text(recording_.stacks[id].file), function);
            if (role != FrameRole::Other) return role;
            isOfProgram |= isProgramEntry(function);
        }
        // Autograd's own thread has no Python frames.
        return isOfProgram || recording_.metadata.hasOperators || table_.passes.empty() ? FrameRole::Other
                                                                                        : FrameRole::Backward;
    }

    void readSteps() {
        if (!recording_.hasStepsFor(memory_.space)) return;
        for (const Step& step : recording_.steps()) {
            Span span = momentsOf(memory_, step.range);
            span.end = withTrailingFrees(span.end);
            if (!table_.steps.empty()) span.start = std::min(span.end, table_.steps.back().end + kInstant);
            if (span.end >= table_.end && table_.failure) break;
            table_.steps.push_back(span);
        }
    }

    /// Whether blocks from before the recording are a pass's or an optimizer's, whose start is then missing.
    /// A recording's only step is given up less readily.
    bool startsInsideStep() const {
        const std::int64_t trifleOneIn = table_.steps.size() > 1 ? 200 : 10;
        std::int64_t bytes = 0;
        for (std::size_t i = 0; i < workload_.initialDemands; ++i) {
            const MemoryEventId block = workload_.demands[i].event;
            const Moment dies =
                memory_.endOf(block) ? static_cast<Moment>(memory_.endIndexOf(block.index())) : kForever;
            if (dies <= table_.steps[0].end && table_.partAt(dies) >= Part::Backward)
                bytes = std::min(bytes + workload_.demands[i].bytes, INT64_MAX / 2);
        }
        return bytes > memory_.peak.allocated / trifleOneIn;
    }

    void chooseStretches() {
        std::vector<Span>& steps = table_.steps;
        Moment start = -0.5;
        if (!steps.empty() && startsInsideStep()) {
            start = steps[0].end;
            steps.erase(steps.begin());
            if (steps.empty() && !table_.failure) throw Refusal(Refusal::Reason::NoWholeStep);
        }
        const Moment focus = table_.failure ? table_.failure->moment
                                            : std::max(start, static_cast<Moment>(memory_.peakEvent.index()));
        // What follows the last step may be half of another, and counts only if the peak is there.
        if (!steps.empty() && focus <= steps.back().end) table_.end = steps.back().end;
        const auto next =
            std::ranges::partition_point(steps, [focus](Span step) { return step.end < focus; });
        const Moment stepBefore = next != steps.begin() ? next[-1].start : start;
        const Span around =
            steps.empty() ? Span{std::max(start, focus - kMostEvents - 0.5),
                                 std::min(table_.end, focus + kMostEvents + 0.5)}
            : next == steps.end()
                ? Span{stepBefore, table_.end}
                : Span{stepBefore,
                       steps[std::min<std::size_t>(steps.size() - 1,
                                                   std::max<std::ptrdiff_t>(1, next - steps.begin()))]
                           .end};
        table_.shown = around;
        if (table_.end - start > kMostEvents) table_.end = around.end;
        const Moment headEnd = steps.size() > 1 ? steps[1].end : start;
        if (table_.end - start > kMostEvents && around.start > headEnd + 1) {
            table_.covered = {{start, headEnd}, around};
        } else {
            table_.covered = {{start, table_.end}};
        }
        const auto isLeftOut = [this](Span span) {
            return !indexAround(table_.covered, (span.start + span.end) / 2);
        };
        std::erase_if(steps, isLeftOut);
        std::erase_if(table_.optimizerRuns, isLeftOut);
        std::erase_if(table_.passes, [&](const Pass& pass) { return isLeftOut(pass.whole); });
        if (!table_.passes.empty()) table_.shown.start = std::max(around.start, table_.passes[0].whole.start);
    }

    /// What happens outside the stretches takes effect at the start of the next one.
    Moment withinStretches(Moment moment) const {
        for (const Span& span : table_.covered) {
            if (moment <= span.end) return std::max(moment, span.start);
        }
        return kForever;
    }

    void readBlocks() {
        std::vector<Block> open(workload_.slotCount);
        const auto close = [this](Block& block, Moment dies) {
            block.dies = dies;
            if (block.bytes > 0 && block.dies > block.born) table_.blocks.push_back(block);
            block.bytes = 0;
        };
        for (std::size_t i = 0; i < workload_.demands.size(); ++i) {
            const Demand& demand = workload_.demands[i];
            const bool isOlder = i < workload_.initialDemands;
            const auto recorded = static_cast<Moment>(demand.event.index());
            const Moment moment = withinStretches(isOlder ? -1 : recorded);
            if (moment == kForever) break;
            Block block{.bytes = bytesNear(static_cast<double>(demand.bytes)),
                        .born = moment,
                        .event = demand.event,
                        .arena = demand.arena};
            if (!isOlder && moment == recorded) block.part = table_.partAt(moment);
            if (demand.kind == Demand::Allocate) open[demand.slot] = block;
            if (demand.kind == Demand::Fail && table_.failure && recorded == table_.failure->moment)
                close(block, kForever);
            if (demand.kind == Demand::Free || demand.kind == Demand::Complete)
                close(open[demand.slot], moment);
            if (demand.kind == Demand::EmptyCache && moment == recorded)
                table_.cacheEmptyings.emplace_back(moment, demand.arena);
        }
        for (Block& block : open) close(block, kForever);
        std::ranges::sort(table_.blocks, {},
                          [](const Block& block) { return std::pair(block.born, block.event); });
    }

    /// As what one backward pass makes for a second is, under create_graph.
    bool isFreedByAutograd(const Block& block) const {
        const MemoryEventId end = memory_.endOf(block.event);
        return end && table_.isInBackward(block.dies) &&
               (!recording_.metadata.hasOperators || memory_.events[end].op);
    }

    void findPurposes() {
        Categoriser categories(recording_, memory_);
        const auto owners = ownersOfBlocks(recording_, memory_);
        StackFlags hints(recording_, [this](const StackNode& frame) {
            return hintsOfFrame(recording_.text(frame.file), recording_.text(frame.function));
        });
        for (Block& block : table_.blocks) {
            const Pass* pass = table_.passAt(block.born);
            if (pass != nullptr && block.dies <= pass->whole.end) continue;
            const auto owner = owners.find(block.event.index());
            const MemoryCategory category = categories.of(block.event);
            const unsigned hint = hints.of(memory_.events[block.event].stack);
            if (category == MemoryCategory::Parameter ||
                (owner != owners.end() && recording_.owners[owner->second].kind == OwnerKind::Buffer)) {
                block.purpose = Purpose::Weight;
            } else if (category == MemoryCategory::Gradient && !isFreedByAutograd(block)) {
                block.purpose = (hint & MakesBuckets) != 0 ? Purpose::Bucket : Purpose::Gradient;
            } else if (category == MemoryCategory::OptimizerState) {
                block.purpose = Purpose::OptimizerState;
            }
            // A model that is built on the device begins the first pass with its own operators.
            if (block.purpose == Purpose::Weight) block.part = Part::Setup;
        }
        findUnnamedWeights();
    }

    /// Where the model is older than the history and no census names it, a lasting block with the size of a
    /// gradient is its parameter, and any more of that size are the optimizer's.
    void findUnnamedWeights() {
        if (table_.passes.empty() ||
            !table_.sizesOf(Purpose::Weight, table_.passes.back().whole.start).empty())
            return;
        std::map<std::int64_t, int> gradients;
        const auto last =
            std::ranges::find_if(table_.passes.rbegin(), table_.passes.rend(), [this](const Pass& pass) {
                return pass.backwardStart && (!table_.failure || pass.whole.end < table_.end);
            });
        if (last != table_.passes.rend()) {
            for (const std::int64_t size : table_.sizesOf(Purpose::Gradient, last->whole.end))
                ++gradients[size];
        }
        for (Block& block : table_.blocks) {
            if (block.part != Part::Setup || block.purpose != Purpose::Other || block.dies != kForever)
                continue;
            const auto found = gradients.find(block.bytes);
            if (gradients.empty() || found != gradients.end())
                block.purpose =
                    gradients.empty() || found->second-- > 0 ? Purpose::Weight : Purpose::OptimizerState;
        }
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    const Workload& workload_;
    Timetable table_;
};

} // namespace

Timetable timetableOf(const Recording& recording, const SpaceMemory& memory, const Workload& workload) {
    return TimetableReader(recording, memory, workload).run();
}

} // namespace vramscope::plan
