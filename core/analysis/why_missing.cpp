#include "core/analysis/why_missing.h"

#include "core/store/memory_state.h"

namespace vramscope {

std::string whyNoMemory(const Recording& recording) {
    return recording.metadata.hasMemory ? "The job allocated no tensors in this recording."
                                        : "This trace has no memory events. Profile with "
                                          "profile_memory=True, or open it together with a snapshot.";
}

std::string whyNoBlocks(const Recording& recording, std::optional<int> device) {
    if (!device) return whyNoMemory(recording);
    if (recording.metadata.hasLifetimes) return {};
    return "This file does not list single blocks. Attach vramscope to the job, or dump a snapshot after "
           "torch.cuda.memory._record_memory_history().";
}

std::string whyNoSegments(const Recording& recording, std::optional<int> device) {
    if (!device) return whyNoMemory(recording);
    if (*device == kCpu)
        return "CPU memory has no caching allocator. Record a job that uses a GPU, and choose that device.";
    if (knowsSegments(recording.memory.at(*device))) return {};
    return "This recording does not list the allocator's segments. Attach vramscope to a PyTorch job, or "
           "open a snapshot from torch.cuda.memory._dump_snapshot().";
}

std::string whyNoStacks(const Recording& recording) {
    if (!recording.stacks.empty()) return {};
    const std::string& format = recording.metadata.sourceFormat;
    return format == "trace" ? "This trace has no stacks. Profile with with_stack=True."
           : format == "snapshot"
               ? "This snapshot has no stacks. Call torch.cuda.memory._record_memory_history() "
                 "with its default options early in the job."
               : "This recording has no stacks. Attach vramscope at --level operators.";
}

std::string whyNoKernels(const Recording& recording) {
    for (const char* topic : {notice::kKernels, notice::kKernelGaps}) {
        if (std::string why = recording.noticeOn(topic); !why.empty()) return why;
    }
    return recording.metadata.isImported()
               ? "This file has no kernels. A torch.profiler trace with CUDA activity has them."
               : "No kernels have been recorded.";
}

std::string whyNoOperators(const Recording& recording) {
    if (recording.operatorCount() > 0) return "No operators ran in this range.";
    if (std::string notice = recording.noticeOn(notice::kOperators); !notice.empty()) return notice;
    return recording.metadata.isImported()
               ? "This file has no operators. A torch.profiler trace with CPU activity has them."
               : "No operators ran in this range.";
}

std::string whyTooLong(const Recording& recording) {
    return recording.isLive ? "The capture is too long for that to be done beside the job. Detach first."
                            : "The recording is too long for that to fit in memory. Record fewer steps, or "
                              "raise VRAMSCOPE_MEMORY_MIB.";
}

} // namespace vramscope
