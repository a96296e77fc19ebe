#include "core/analysis/findings/idle_gpu.h"

#include "core/analysis/owners/censuses.h"

namespace vramscope {

std::vector<IdleGpu> IdleGpu::find(const TimeExamination& exam) {
    if (!exam.device) return {};
    std::array<Duration, static_cast<std::size_t>(IdleCause::Count)> totals{};
    std::array<IdleGap, totals.size()> longest{};
    for (const IdleGap& gap : idleGapsOf(exam.recording, *exam.device, exam.waits)) {
        if (2 * pausedIn(exam.recording, gap.range) > gap.range.duration()) continue; // That was our doing.
        const auto cause = static_cast<std::size_t>(gap.cause);
        totals[cause] += exam.range.overlap(gap.range);
        if (exam.range.overlap(gap.range) > exam.range.overlap(longest[cause].range)) longest[cause] = gap;
    }
    std::vector<IdleGpu> findings;
    // The other causes leave nothing for the user to change, or have a finding about memory.
    for (const IdleCause cause : {IdleCause::Data, IdleCause::Synchronisation, IdleCause::Launches,
                                  IdleCause::Operator, IdleCause::OtherCode}) {
        const Duration lost = totals[static_cast<std::size_t>(cause)];
        const IdleGap& gap = longest[static_cast<std::size_t>(cause)];
        if (exam.matters(lost))
            findings.push_back(
                {exam.costing(lost, gap.activity ? Selection(gap.activity) : Selection(gap.next), gap.range),
                 gap});
    }
    return findings;
}

} // namespace vramscope
