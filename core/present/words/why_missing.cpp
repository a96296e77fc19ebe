#include "core/present/words/why_missing.h"

#include "core/present/words/notices.h"

namespace vramscope {
namespace {

constexpr const char* kNsightFormat = "nsight";

const char* whyNoStacks(const Recording& recording) {
    if (recording.metadata.sourceFormat == kNsightFormat)
        return "An export of Nsight Systems gives no Python stacks. Attach vramscope to the job.";
    switch (recording.metadata.source.part) {
    case SourceTraits::Part::Timeline:
        return "This trace has no stacks. Profile with with_stack=True.";
    case SourceTraits::Part::AllocatorHistory:
        return "This snapshot has no stacks. Call torch.cuda.memory._record_memory_history() with its "
               "default options early in the job.";
    default:
        return "This recording has no stacks. Attach vramscope at --level operators.";
    }
}

std::string whyNoKernels(const Recording& recording) {
    for (const char* topic : {notice::kKernels, notice::kKernelGaps}) {
        if (recording.metadata.notices.contains(topic)) return noticeOn(recording, topic);
    }
    return recording.metadata.isImported()
               ? "This file has no kernels. A torch.profiler trace with CUDA activity has them."
               : "No kernels have been recorded.";
}

} // namespace

std::string whyMissing(const Recording& recording, std::optional<Lack> lack) {
    if (!lack) return {};
    if (recording.metadata.source.isMessageLog && *lack != Lack::Kernels)
        return "A log has only totals. To see who holds the memory and what would fit, run the job as "
               "`vramscope record -o run.vrs -- python train.py`, and diagnose run.vrs.";
    switch (*lack) {
    case Lack::Memory:
        if (recording.metadata.sourceFormat == kNsightFormat)
            return "Nsight Systems does not see PyTorch's allocator. Attach vramscope to the job.";
        return recording.metadata.hasMemory ? "The job allocated no tensors in this recording."
                                            : "This trace has no memory events. Profile with "
                                              "profile_memory=True, or open it together with a snapshot.";
    case Lack::Blocks:
        return "This file does not list single blocks. Attach vramscope to the job, or dump a snapshot after "
               "torch.cuda.memory._record_memory_history().";
    case Lack::Cache:
        return "CPU memory has no caching allocator. Record a job that uses a GPU, and choose that device.";
    case Lack::Segments:
        return "This recording does not list the allocator's segments. Attach vramscope to a PyTorch job, or "
               "open a snapshot from torch.cuda.memory._dump_snapshot().";
    case Lack::Stacks:
        return whyNoStacks(recording);
    case Lack::Modules:
        return "This recording names no modules. Attach vramscope to the job, or add a trace made with "
               "with_stack=True.";
    case Lack::Streams:
        return "A trace does not give the streams of its blocks. Attach vramscope to the job, or add a "
               "snapshot.";
    case Lack::Kernels:
        return whyNoKernels(recording);
    case Lack::Census:
        if (recording.metadata.notices.contains(notice::kCensus)) return noticeOn(recording, notice::kCensus);
        return recording.isLive
                   ? "No census has been taken yet."
                   : "This recording has no census. Run vramscope inspect on the job, or attach to it.";
    case Lack::History:
        return "There are no allocations to replay. Attach vramscope while the job works, or call "
               "torch.cuda.memory._record_memory_history() early in it.";
    case Lack::Unsampled:
        return "That needs every allocation, and a budget keeps only totals for most steps. Record a few "
               "steps without --budget.";
    case Lack::Room:
        return recording.isLive ? "The capture is too long for that to be done beside the job. Detach first."
                                : "The recording is too long for that to fit in memory. Record fewer steps, "
                                  "or raise VRAMSCOPE_MEMORY_MIB.";
    }
    return {};
}

std::string whyNoOperators(const Recording& recording) {
    if (recording.operatorCount() > 0) return "No operators ran in this range.";
    if (recording.metadata.notices.contains(notice::kOperators))
        return noticeOn(recording, notice::kOperators);
    if (recording.metadata.sourceFormat == kNsightFormat)
        return "This export has no operators. Run the job's steps under torch.autograd.profiler.emit_nvtx().";
    return recording.metadata.isImported()
               ? "This file has no operators. A torch.profiler trace with CPU activity has them."
               : "No operators ran in this range.";
}

} // namespace vramscope
