#include "core/analysis/path/critical_path.h"

#include "core/analysis/path/graph_builder.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/sampling.h"
#include "core/analysis/query/steps.h"
#include "core/analysis/time/gpu_time.h"
#include "core/base/hash_map.h"

namespace vramscope {
namespace {

/// The graph takes about 200 bytes for each, and each estimate goes over all of it.
constexpr std::size_t kCallsOnAPath = 300'000, kMostCallsInAStep = 3'000'000;
constexpr std::size_t kEstimatedParts = 12;

std::size_t callsIn(const Recording& recording, TimeRange range) {
    return recording.slicesBefore(range.end) - recording.slicesBefore(range.start);
}

/// From the first step's index to just after the last's.
std::pair<std::size_t, std::size_t> stepsFor(const Recording& recording, TimeRange range, bool& isCut) {
    const Column<Step>& steps = recording.steps();
    std::size_t end =
        steps.partitionPoint([range](const Step& step) { return step.range.start < range.end; });
    std::size_t earliest =
        steps.partitionPoint([range](const Step& step) { return step.range.end <= range.start; });
    if (earliest + 1 < end) earliest = std::max(earliest, firstTypicalStep(recording));
    if (recording.isSampled()) {
        const StepSpan sample = typicalSample(
            recording,
            earliest < end ? TimeRange{steps[earliest].range.start, steps[end - 1].range.end} : range);
        std::tie(earliest, end) = std::pair(sample.first, sample.end);
    }
    // Events may be missing from a step that is not whole.
    while (end > earliest && !isWholeStep(recording, end - 1)) --end;
    std::size_t first = end;
    while (first > earliest && isWholeStep(recording, first - 1)) {
        isCut = first < end &&
                callsIn(recording, {steps[first - 1].range.start, steps[end - 1].range.end}) > kCallsOnAPath;
        if (isCut) break;
        --first;
    }
    return {first, end};
}

std::vector<PathShare> sharesOf(const std::vector<PathSpan>& spans, bool byName) {
    std::map<PathPart, PathShare> shares;
    for (const PathSpan& span : spans) {
        const PathPart part{span.part.cause, byName ? span.part.name : StringId()};
        PathShare& share = shares.try_emplace(part, PathShare{part}).first->second;
        share.time += span.range.duration();
        if (span.range.duration() > share.longest.range.duration()) share.longest = span;
    }
    std::vector<PathShare> ranked;
    for (const auto& [part, share] : shares) ranked.push_back(share);
    std::ranges::sort(ranked, {}, [](const PathShare& share) {
        return std::tuple(-share.time, share.part.cause, share.longest.range.start);
    });
    return ranked;
}

/// Fills in the spans, and each step's times. `windows` has those of all the recording's steps.
void follow(const WaitGraph& graph, const std::vector<TimeRange>& windows, CriticalPath& path) {
    const std::size_t first = path.firstStep, end = first + path.steps.size();
    std::size_t step = first;
    const std::vector<const WaitGraph::Edge*> edges = graph.criticalPath();
    path.spans.reserve(edges.size());
    for (const WaitGraph::Edge* each : edges) {
        const WaitGraph::Edge& edge = *each;
        const TimeRange time{std::max(graph.timeOf(edge.from), path.range.start),
                             std::min(graph.timeOf(edge.to), path.range.end)};
        if (time.duration() <= 0) continue;
        if (!path.spans.empty() && path.spans.back().part == edge.part &&
            path.spans.back().event == edge.event) {
            path.spans.back().range.end = time.end;
        } else {
            path.spans.push_back({time, edge.part, edge.event});
        }
        while (step + 1 < end && windows[step].end <= time.start) ++step;
        for (std::size_t i = step; i < end && windows[i].start < time.end; ++i)
            path.steps[i - first][static_cast<std::size_t>(edge.part.cause)] += time.overlap(windows[i]);
    }
}

void estimate(WaitGraph graph, CriticalPath& path) {
    static_assert(static_cast<std::size_t>(PathCause::Count) + kEstimatedParts <= 32);
    std::vector<PathShare*> shares;
    for (PathShare& share : path.causes) shares.push_back(&share);
    for (PathShare& share : std::span(path.parts).first(std::min(kEstimatedParts, path.parts.size())))
        shares.push_back(&share);
    // A part's question is about the edges that have both its cause and its name.
    std::array<std::uint32_t, static_cast<std::size_t>(PathCause::Count)> byCause{};
    HashMap<std::uint64_t, std::uint32_t> byName;
    for (std::size_t i = 0; i < shares.size(); ++i) {
        byCause[static_cast<std::size_t>(shares[i]->part.cause)] |= 1U << i;
        if (i >= path.causes.size()) byName[shares[i]->part.name.raw()] |= 1U << i;
    }
    const std::uint32_t ofAnyName = (1U << path.causes.size()) - 1;
    const auto freeIn = [&](const WaitGraph::Edge& edge) {
        if (graph.timeOf(edge.to) <= path.range.start) return 0U;
        const auto named = byName.find(edge.part.name.raw());
        return byCause[static_cast<std::size_t>(edge.part.cause)] &
               (ofAnyName | (named != byName.end() ? named->second : 0));
    };
    const std::vector<Duration> saved = graph.savedWithout(shares.size(), freeIn);
    for (std::size_t i = 0; i < shares.size(); ++i) shares[i]->saved = std::min(shares[i]->time, saved[i]);
}

} // namespace

bool canHaveCriticalPath(const Recording& recording) {
    const Metadata& metadata = recording.metadata;
    return metadata.hasTime && (recording.operatorCount() > 0 || !recording.gpuWork.empty()) &&
           !metadata.lacksSomeKernels() && !recording.hasTooMuchGpuWork() &&
           !recording.areTooMany(recording.slices.size());
}

CriticalPath criticalPathOf(const Recording& recording, TimeRange range, PathDetail detail) {
    CriticalPath path;
    if (!canHaveCriticalPath(recording)) return path;
    const Column<Step>& steps = recording.steps();
    const auto [first, end] = stepsFor(recording, range, path.isCut);
    const TimeRange onCpu =
        first < end ? TimeRange{steps[first].range.start, steps[end - 1].range.end} : range;
    if (onCpu.duration() <= 0 || unsampledTimeIn(recording, onCpu) > 0 ||
        callsIn(recording, onCpu) > kMostCallsInAStep)
        return path;

    const auto gpu = gpuFor(recording, mainSpace(recording));
    std::vector<TimeRange> windows = gpu ? stepWindowsOf(recording, *gpu) : std::vector<TimeRange>();
    for (std::size_t i = 0; !gpu && i < end; ++i) windows.push_back(steps[i].range);
    path.firstStep = first;
    path.steps.resize(end - first);
    path.range = first < end ? TimeRange{windows[first].start, windows[end - 1].end} : range;

    WaitGraph graph = waitGraphOf(recording, onCpu);
    follow(graph, windows, path);
    if (detail == PathDetail::SpansOnly) return path;
    path.causes = sharesOf(path.spans, false);
    path.parts = sharesOf(path.spans, true);
    estimate(std::move(graph), path);
    return path;
}

} // namespace vramscope
