#include "core/analysis/findings/exposed_communication.h"

namespace vramscope {

std::vector<ExposedCommunication> ExposedCommunication::find(const TimeExamination& exam) {
    if (!exam.gpu) return {};
    const Recording& recording = exam.recording;
    const TimeSplit split = exam.gpu->splitOf(exam.range);
    if (!exam.matters(split.communication)) return {};
    GpuWorkId longest;
    Duration most = 0;
    for (std::size_t i = 0; i < recording.gpuWork.size(); ++i) {
        const GpuWork& work = recording.gpuWork[i];
        const Duration length = exam.range.overlap({work.start, work.end});
        if (length <= most || recording.tracks[work.track].space != exam.device ||
            !isCommunication(recording.text(work.name)))
            continue;
        most = length;
        longest = GpuWorkId(i);
    }
    return {{exam.costing(split.communication, longest, extentOf(recording.gpuWork[longest])), split.hidden}};
}

} // namespace vramscope
