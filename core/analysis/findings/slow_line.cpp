#include "core/analysis/findings/slow_line.h"

namespace vramscope {

std::vector<SlowLine> SlowLine::find(const TimeExamination& exam) {
    // Fewer samples than this time gives say little.
    constexpr Duration kLeastSampled = 100 * kMillisecond;
    constexpr std::int64_t kFewestSteps = 3;
    constexpr std::size_t kMostLines = 3;
    std::vector<SlowLine> findings;
    if (exam.gpu || std::ssize(exam.steps) < kFewestSteps) return findings;
    const bool trains = exam.recording.steps()[0].kind != StepKind::ModuleCall;
    for (const LineTime& line : pythonLinesOf(exam.recording, exam.waits, exam.range)) {
        const bool isOfStep = line.part == LineTime::Part::Step || line.part == LineTime::Part::Gil;
        // A server's waits are for its requests.
        const Duration lost = trains ? line.time : line.running;
        if (!isOfStep || !exam.matters(lost) || lost < kLeastSampled || line.steps < kFewestSteps ||
            findings.size() == kMostLines)
            continue;
        findings.push_back({exam.costing(std::min(lost, exam.range.duration()), {}, line.longest), line});
        findings.back().site = line.site;
    }
    return findings;
}

} // namespace vramscope
