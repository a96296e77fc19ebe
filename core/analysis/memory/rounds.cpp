#include "core/analysis/memory/rounds.h"

#include "core/analysis/query/sampling.h"
#include "core/analysis/query/stages.h"

namespace vramscope {
namespace {

std::vector<std::size_t> endsOf(const Column<Step>& steps, const SpaceMemory& memory, std::size_t moment) {
    std::vector<std::size_t> ends;
    for (const Step& step : steps) {
        const std::size_t end = memory.eventsBefore(step.range.end + 1);
        if (end > moment) break;
        ends.push_back(end);
    }
    return ends;
}

/// Finds the rounds of a job that has no steps. Of the stacks that make short-lived blocks from the start of
/// the history to its end, the one that does so least often is taken to run once in each round.
std::vector<std::size_t> endsOfLoop(const Recording& recording, const SpaceMemory& memory,
                                    std::size_t moment) {
    constexpr std::size_t kFewestRounds = 5; // Setting up a model repeats some lines a few times.
    // A line that has been quiet for more of its own rounds than this belongs to an earlier loop.
    constexpr std::size_t kRoundsOfSilence = 3;
    // The lines of one loop all span about as much of the history: at most this share less than the longest.
    constexpr std::size_t kShorterByOneIn = 5;
    struct Use {
        std::size_t count = 0, first = 0, last = 0; // The last two count allocations.
    };
    // What the job frees as it ends was not short-lived.
    const auto isMark = [&](std::size_t i) {
        return memory.events[i].action == MemoryAction::Alloc && memory.events[i].stack &&
               memory.endIndexOf(i) < std::min(moment, i + 2 + moment / kFewestRounds);
    };
    std::vector<Use> uses(recording.stacks.size() + 1);
    std::size_t allocations = 0;
    for (std::size_t i = 0; i < moment; ++i) {
        allocations += memory.events[i].action == MemoryAction::Alloc ? 1 : 0;
        if (!isMark(i)) continue;
        Use& use = uses[memory.events[i].stack.raw()];
        use = {use.count + 1, use.count == 0 ? allocations : use.first, allocations};
    }
    const auto spanOf = [&](const Use& use) {
        const bool goesOn = use.count >= kFewestRounds &&
                            allocations - use.last <= kRoundsOfSilence * (use.last - use.first) / use.count;
        return goesOn ? use.last - use.first : 0;
    };
    std::size_t longest = 0;
    for (const Use& use : uses) longest = std::max(longest, spanOf(use));
    std::size_t best = 0;
    for (std::size_t stack = 1; stack < uses.size() && longest > 0; ++stack) {
        if (spanOf(uses[stack]) >= longest - longest / kShorterByOneIn &&
            (best == 0 || uses[stack].count < uses[best].count))
            best = stack;
    }
    std::vector<std::size_t> ends;
    for (std::size_t i = 0; i < moment && best != 0; ++i) {
        if (isMark(i) && memory.events[i].stack.raw() == best) ends.push_back(i);
    }
    return ends;
}

} // namespace

std::vector<Rounds> roundsUpTo(const Recording& recording, const SpaceMemory& memory, std::size_t moment) {
    if ((recording.steps().empty() && recording.phases.empty()) || !recording.hasStepsFor(memory.space))
        return {{.ends = endsOfLoop(recording, memory, moment), .isOfLoop = true}};
    // A forward phase ends when the same model is called again, so layers that are called one by one make
    // one.
    Rounds calls;
    for (const Phase& phase : recording.phases) {
        if (phase.kind != PhaseKind::Forward) continue;
        if (const std::size_t end = memory.eventsBefore(phase.range.start); end <= moment)
            calls.ends.push_back(end);
    }
    if (const Column<Stage>& stages = recording.stagesOf(StageKind::Request);
        isServing(recording) && !stages.empty()) {
        Rounds requests{.areSteps = true, .areRequests = true};
        for (const Stage& request : stages) {
            if (const std::size_t end = memory.eventsBefore(request.range.start); end <= moment)
                requests.ends.push_back(end);
        }
        return {requests, calls};
    }
    if (recording.steps().empty() || recording.steps()[0].kind == StepKind::ModuleCall) return {calls};
    Rounds steps{.ends = endsOf(recording.steps(), memory, moment), .areSteps = true};
    const auto later = calls.ends.end() - std::upper_bound(calls.ends.begin(), calls.ends.end(),
                                                           steps.ends.empty() ? 0 : steps.ends.back());
    steps.reachesEnd = later <= 1;
    for (std::size_t i = 0; recording.isSampled() && i < steps.ends.size(); ++i)
        steps.stepsDone.push_back(stepNumber(recording, i));
    // A partial step at either end of the recording adds a call that is no sign of micro-batches.
    constexpr std::size_t kPartialSteps = 2;
    if (calls.ends.size() <= steps.ends.size() + kPartialSteps) return {steps};
    return {steps, calls};
}

Rounds listedRoundsUpTo(const Recording& recording, const SpaceMemory& memory, std::size_t moment) {
    Rounds rounds{.areSteps = true, .areListings = true};
    for (const Tally& tally : recording.tallies) {
        if (!tally.listsBlocks || !recording.hasStepsFor(memory.space)) continue;
        const std::size_t end = memory.eventsBefore(tally.range.end + 1);
        const std::int64_t done = stepsDoneAt(recording, tally.range.end);
        if (end > moment) break;
        if (!rounds.stepsDone.empty() && rounds.stepsDone.back() == done) continue;
        rounds.ends.push_back(end);
        rounds.stepsDone.push_back(done);
    }
    return rounds;
}

} // namespace vramscope
