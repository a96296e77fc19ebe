#include "core/analysis/findings/data_wait.h"

namespace vramscope {

std::vector<DataWait> DataWait::find(const TimeExamination& exam) {
    Duration waited = exam.waits.within(WaitKind::Data, exam.range);
    if (exam.gpu || !exam.matters(waited)) return {};
    // A fetch that was under way at the attach has no range, and shows only in the samples.
    const auto isBefore = [first = exam.recording.slices[exam.waits.callsOf(WaitKind::Data)[0]].start](
                              Timestamp time) { return time < first; };
    for (const LineTime& line : pythonLinesOf(exam.recording, exam.waits, exam.range, isBefore))
        waited +=
            line.part == LineTime::Part::Loading ? std::min(line.time, exam.range.duration() - waited) : 0;
    // Handing a batch over from a worker takes about this long, so workers would win little.
    constexpr Duration kQuickBatch = 2 * kMillisecond, kMuchFromOneIn = 3;
    if (waited < kQuickBatch * (exam.recording.isSampled() ? exam.judgedSteps : std::ssize(exam.steps)) &&
        waited < exam.range.duration() / kMuchFromOneIn)
        return {};
    const SliceId call = exam.waits.longestIn(WaitKind::Data, exam.range);
    Duration inSlowSteps = 0;
    for (const StepTime& step : exam.steps)
        inSlowSteps += step.isSlow && exam.range.contains(step.range.start) ? step.dataWait : 0;
    return {{exam.costing(waited, call, exam.recording.rangeOf(call)), 2 * inSlowSteps > waited,
             leadingLine(pythonLinesOf(exam.recording, exam.waits, exam.range),
                         {LineTime::Part::Loading, LineTime::Part::Worker})}};
}

} // namespace vramscope
