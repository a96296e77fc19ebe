#include "core/analysis/compare/alignment.h"

#include "core/analysis/query/overview.h"

namespace vramscope {
namespace {

/// The moment of another run that answers to `time`: as far through the step of the same number, or without
/// steps, as far through the recording. Nothing beyond the other's last step.
std::optional<Timestamp> matchingTime(const Recording& recording, Timestamp time, const Recording& other) {
    TimeRange from = recording.range;
    TimeRange to = other.range;
    const Column<Step>& steps = recording.steps();
    if (!steps.empty() && !other.steps().empty()) {
        const std::size_t step =
            steps.partitionPoint([time](const Step& each) { return each.range.end < time; });
        if (step >= std::min(steps.size(), other.steps().size())) return std::nullopt;
        from = steps[step].range;
        to = other.steps()[step].range;
        if (time < from.start) { // Before the first step, or between two.
            from = {step > 0 ? steps[step - 1].range.end : 0, from.start};
            to = {step > 0 ? other.steps()[step - 1].range.end : 0, to.start};
        }
    }
    const double share =
        static_cast<double>(time - from.start) / static_cast<double>(std::max<Duration>(1, from.duration()));
    return to.start + static_cast<Duration>(share * static_cast<double>(to.duration()));
}

} // namespace

std::vector<TotalsExtent> sampleOtherRun(const Recording& recording, std::span<const Timestamp> edges,
                                         const Recording& other) {
    const auto space = mainSpace(other);
    if (!space) return {};
    std::vector<Timestamp> otherEdges;
    for (const Timestamp edge : edges) {
        const auto time = matchingTime(recording, edge, other);
        if (!time) break;
        otherEdges.push_back(std::max(*time, otherEdges.empty() ? 0 : otherEdges.back()));
    }
    if (otherEdges.size() < 2) return {};
    std::vector<TotalsExtent> columns = other.memory.at(*space).sample(otherEdges, other.range.end);
    columns.resize(edges.size() - 1);
    return columns;
}

} // namespace vramscope
