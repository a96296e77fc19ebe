#include "core/analysis/time/python_lines.h"

#include "core/analysis/memory/site_finder.h"
#include "core/analysis/owners/censuses.h"
#include "core/analysis/query/sampling.h"
#include "core/analysis/query/stages.h"
#include "core/analysis/query/steps.h"
#include "core/analysis/time/driving_threads.h"
#include "core/base/text.h"
#include "core/torch/frames.h"
#include "core/torch/frameworks.h"

namespace vramscope {
namespace {

using Part = LineTime::Part;

/// From one operator to the next, Python and the dispatcher take far less.
constexpr Duration kPauseForOtherCode = kMillisecond;

class LineCounter {
public:
    LineCounter(const Recording& recording, const CpuWaits& waits, TimeRange range)
        : recording_(recording), waits_(waits), driving_(recording, range), sites_(recording, true) {
        for (const DrivingThreads::Call& call : driving_.calls())
            callingStacks_.insert(recording.slices[call.slice].stack);
    }

    void add(const StackSample& sample) {
        // A sample stands for the time since the one before, but shows only its own moment.
        const Timestamp time = sample.range.end;
        const Facts& facts = factsOf(sample.stack);
        if (sample.worker != 0) return facts.fetches ? count(sample, Part::Worker) : void();
        if (!driving_.includes(sample.thread)) return sample.holdsGil ? count(sample, Part::Gil) : void();
        const TimeRange moment{time - 1, time};
        if (driving_.pauseAround(time).duration() < kPauseForOtherCode || facts.isOwnPhase ||
            sample.wait == ThreadWait::StandardInput || pausedIn(recording_, moment) > 0 ||
            stageAt(recording_, StageKind::Collection, time) != nullptr)
            return;
        if (sample.wait == ThreadWait::Gil) {
            waitedForGil_ += sample.range.duration();
        } else if (!facts.isInTorch &&
                   (sample.wait != ThreadWait::Lock || waits_.within(WaitKind::Collective, moment) == 0)) {
            count(sample,
                  facts.fetches || waits_.within(WaitKind::Data, moment) > 0 ? Part::Loading : Part::Step);
        }
    }

    std::vector<LineTime> finish() {
        Duration heldGil = 0;
        for (const auto& [key, line] : lines_) heldGil += line.time.part == Part::Gil ? line.time.time : 0;
        std::set<std::pair<std::string_view, std::string_view>> callers;
        std::set<StackId> seen;
        for (StackId node : callingStacks_) {
            for (; node && seen.insert(node).second; node = recording_.stacks[node].parent)
                callers.emplace(recording_.text(recording_.stacks[node].file),
                                recording_.text(recording_.stacks[node].function));
        }
        std::vector<LineTime> result;
        for (auto& [key, entry] : lines_) {
            LineTime& line = entry.time;
            // Holding the GIL costs nothing while the step is in an operator.
            if (line.part == Part::Gil && heldGil > waitedForGil_)
                line.time = line.running =
                    static_cast<Duration>(static_cast<double>(line.time) *
                                          static_cast<double>(waitedForGil_) / static_cast<double>(heldGil));
            line.steps = std::ssize(entry.steps);
            line.callsOperators = callers.contains({line.site.file, line.site.function});
            if (line.time > 0) result.push_back(std::move(line));
        }
        std::ranges::stable_sort(result, std::greater<>(), &LineTime::time);
        return result;
    }

private:
    struct Facts {
        bool isInTorch = false; // Its innermost frame outside Python's own library is.
        bool fetches = false, isOwnPhase = false;
    };

    struct Entry {
        LineTime time;
        std::set<std::size_t> steps;
    };

    const Facts& factsOf(StackId stack) {
        const auto [entry, isNew] = facts_.try_emplace(stack);
        bool isInLibraries = true;
        for (StackId node = isNew ? stack : StackId(); node; node = recording_.stacks[node].parent) {
            const StackNode& frame = recording_.stacks[node];
            const std::string_view file = recording_.text(frame.file);
            isInLibraries = isInLibraries && homeOf(file, frame.line) == FrameHome::TorchOrPython;
            entry->second.isInTorch |= isInLibraries && contains(file, "/torch/");
            entry->second.fetches |= isLoaderFetch(file);
            entry->second.isOwnPhase |= (marksOfFrame(file, recording_.text(frame.function)) &
                                         (markOf(StageKind::Compilation) | markOf(StageKind::Saving))) != 0;
        }
        return entry->second;
    }

    void count(const StackSample& sample, Part part) {
        const std::uint32_t site = sites_.indexOf({.stack = sample.stack});
        Entry& entry = lines_.try_emplace({site, part}, Entry{{sites_[site], part}}).first->second;
        const Duration length = sample.range.duration();
        entry.time.time += length;
        entry.time.running += sample.wait == ThreadWait::Running ? length : 0;
        entry.time.sleeping += sample.wait == ThreadWait::Sleep ? length : 0;
        if (length > entry.time.longest.duration()) entry.time.longest = sample.range;
        if (const auto step = stepAt(recording_, sample.range.end)) entry.steps.insert(*step);
    }

    const Recording& recording_;
    const CpuWaits& waits_;
    DrivingThreads driving_;
    SiteFinder sites_;
    std::set<StackId> callingStacks_;
    std::map<StackId, Facts> facts_;
    std::map<std::pair<std::uint32_t, Part>, Entry> lines_;
    Duration waitedForGil_ = 0;
};

} // namespace

std::vector<LineTime> pythonLinesOf(const Recording& recording, const CpuWaits& waits, TimeRange range,
                                    const std::function<bool(Timestamp)>& counts) {
    if (recording.samples.empty() || !recording.metadata.hasOperators) return {};
    LineCounter counter(recording, waits, range);
    for (const StackSample& sample : recording.samples) {
        if (sample.stack && sample.space.process == 0 && range.contains(sample.range.end) &&
            unsampledTimeIn(recording, sample.range) == 0 && (!counts || counts(sample.range.end)))
            counter.add(sample);
    }
    return counter.finish();
}

std::optional<LineTime> leadingLine(const std::vector<LineTime>& lines,
                                    std::initializer_list<LineTime::Part> parts) {
    constexpr Duration kLeadsFromOneIn = 3;
    std::optional<LineTime> first;
    Duration total = 0;
    for (const LineTime& line : lines) {
        if (std::ranges::count(parts, line.part) == 0) continue;
        total += line.time;
        if (!first) first = line;
    }
    return first && kLeadsFromOneIn * first->time >= total ? first : std::nullopt;
}

} // namespace vramscope
