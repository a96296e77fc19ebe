#include "core/analysis/findings/idle_gpu.h"

#include <numeric>

#include "core/analysis/owners/censuses.h"
#include "core/analysis/query/stages.h"

namespace vramscope {
namespace {

/// Whether the GPU has a reason to be idle that is no fault, or that has a finding of its own.
bool isExcused(const Recording& recording, TimeRange gap) {
    constexpr std::array kWithoutGpu{StageKind::Compilation, StageKind::GraphCapture, StageKind::Saving,
                                     StageKind::Collection};
    const auto isMostly = [gap](Duration part) { return 2 * part > gap.duration(); };
    const bool awaitsRequest = isServing(recording) && !recording.stagesOf(StageKind::Request).empty() &&
                               !isMostly(timeInStages(recording, StageKind::Request, gap));
    return awaitsRequest || isMostly(pausedIn(recording, gap)) ||
           isMostly(timeInStages(recording, kWithoutGpu, gap));
}

std::optional<LineTime> lineBehind(const TimeExamination& exam, IdleCause cause, const Intervals& gaps,
                                   Duration lost) {
    using Part = LineTime::Part;
    if (cause == IdleCause::Data)
        return leadingLine(pythonLinesOf(exam.recording, exam.waits, exam.range),
                           {Part::Loading, Part::Worker});
    if (cause != IdleCause::OtherCode && cause != IdleCause::Synchronisation) return std::nullopt;
    const auto isIdle = [&gaps](Timestamp time) { return gaps.within({time - 1, time}) > 0; };
    const auto line =
        leadingLine(pythonLinesOf(exam.recording, exam.waits, exam.range, isIdle), {Part::Step, Part::Gil});
    constexpr Duration kExplainsFromOneIn = 4;
    return line && kExplainsFromOneIn * line->time >= lost ? line : std::nullopt;
}

} // namespace

std::vector<IdleGpu> IdleGpu::find(const TimeExamination& exam) {
    if (!exam.device) return {};
    std::array<Duration, static_cast<std::size_t>(IdleCause::Count)> totals{};
    std::array<IdleGap, totals.size()> longest{};
    std::vector<TimeRange> inOtherCode;
    for (const IdleGap& gap : idleGapsOf(exam.recording, *exam.device, exam.waits)) {
        if (isExcused(exam.recording, gap.range)) continue;
        const auto cause = static_cast<std::size_t>(gap.cause);
        totals[cause] += exam.range.overlap(gap.range);
        if (gap.cause == IdleCause::OtherCode || gap.cause == IdleCause::Synchronisation)
            inOtherCode.push_back(gap.range);
        if (exam.range.overlap(gap.range) > exam.range.overlap(longest[cause].range)) longest[cause] = gap;
    }
    std::vector<IdleGpu> findings;
    const auto add = [&](std::size_t cause, Duration lost) {
        const IdleGap& gap = longest[cause];
        findings.push_back(
            {exam.costing(lost, gap.activity ? Selection(gap.activity) : Selection(gap.next), gap.range), gap,
             lineBehind(exam, gap.cause, Intervals(inOtherCode), lost)});
    };
    // The last two causes leave nothing for the user to change.
    for (std::size_t cause = 0; cause < static_cast<std::size_t>(IdleCause::Queued); ++cause) {
        if (exam.matters(totals[cause])) add(cause, totals[cause]);
    }
    // But a GPU that is idle for most of the time is not well, whatever the cause.
    const Duration idle = std::accumulate(totals.begin(), totals.end(), Duration{0});
    if (findings.empty() && 2 * idle > exam.range.duration())
        add(std::ranges::max_element(totals) - totals.begin(), idle);
    return findings;
}

} // namespace vramscope
