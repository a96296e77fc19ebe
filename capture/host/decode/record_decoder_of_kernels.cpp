// The records of the GPU's work: kernels, copies and the calls that launch them.
#include <cxxabi.h>

#include "capture/host/decode/record_decoder.h"

namespace vramscope {

void RecordDecoder::handle(const protocol::Launch& launch) {
    builder_.gpu().addLaunch(launch.correlation, now_, builder_.calls().currentOperator(thread_),
                             symbols_.stack(launch.stack));
    handle(protocol::CudaCall{launch.name, launch.stack});
}

void RecordDecoder::handle(const protocol::PastLaunch& launch) {
    if (samples_.hasBudget() && !samples_.wasSampling(sinceOrigin(launch.start))) return;
    const SliceId op =
        operatorHistory_ ? operatorHistory_->at(launch.thread, sinceOrigin(launch.middle)) : SliceId();
    builder_.gpu().addLaunch(launch.correlation, std::min(now_, sinceOrigin(launch.start)), op,
                             op ? builder_.store().current().slices[op].stack : StackId());
}

void RecordDecoder::countUntimedWork() {
    // Up to one in this many may be missing without spoiling the figures for the GPU's idle time.
    constexpr std::int64_t kTimedForEachUntimed = 100;
    const bool areMany = kTimedForEachUntimed * untimedWork_ > timedWork_;
    builder_.setNotice(areMany ? notice::kKernelGaps : "untimed_kernels",
                       {{"kernels_untimed", {untimedWork_}}});
    builder_.setNotice(areMany ? "untimed_kernels" : notice::kKernelGaps, {});
}

StringId RecordDecoder::demangled(StringId name) {
    const auto [entry, isNew] = kernelNames_.try_emplace(name, name);
    const std::string mangled(isNew ? builder_.store().current().text(name) : "");
    if (mangled.starts_with("_Z")) {
        const std::unique_ptr<char, void (*)(void*)> text(
            abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
        if (text) entry->second = builder_.symbols().string(text.get());
    }
    return entry->second;
}

void RecordDecoder::handle(const protocol::GpuWork& work) {
    static_assert(static_cast<int>(GpuWorkKind::Memset) == protocol::GpuWork::Memset);
    // CUPTI goes on for a while after a sample.
    if (samples_.hasBudget() && !builder_.gpu().launchTimeOf(work.correlation) &&
        (builder_.store().current().isSampled() || !samples_.wasSampling(now_)))
        return;
    ++(work.start == 0 ? untimedWork_ : timedWork_);
    if (work.start == 0) return countUntimedWork();
    const Timestamp end = sinceOrigin(work.end);
    // Work runs after its launch and is reported after it has run. A time beyond either, by more than these
    // margins, means that CUPTI's clock is not the one that the agent measured.
    constexpr Duration kMarginAfterReport = kSecond, kMarginBeforeLaunch = 50 * kMillisecond;
    require(work.type < protocol::GpuWork::Count && work.start <= work.end &&
            end <= now_ + kMarginAfterReport);
    require(work.device <= INT16_MAX && work.bytes >= 0 && work.bytes <= Store::kMaxBytes);
    const auto launched = builder_.gpu().launchTimeOf(work.correlation);
    require(!launched || !origin_ || work.end - *origin_ >= *launched - kMarginBeforeLaunch);
    if (end == 0) return; // The work ended before the recording began.
    GpuWork row{.start = sinceOrigin(work.start),
                .end = end,
                .bytes = work.bytes,
                .name = demangled(symbols_.string(work.name)),
                .grid = work.grid,
                .block = work.block,
                .graph = work.graph,
                .registers = work.registers,
                .sharedMemory = work.sharedMemory,
                .kind = static_cast<GpuWorkKind>(work.type)};
    row.occupancy = occupancyOf(row, multiprocessors_[work.device]);
    row.isPageable = work.isPageable != 0;
    if (const auto node = work.graph != 0 ? graphNodes_.find(work.graphNode) : graphNodes_.end();
        node != graphNodes_.end())
        std::tie(row.capturedOp, row.capturedStack) = node->second;
    builder_.gpu().addWork(row, cuda(work.device), work.stream, work.correlation);
}

} // namespace vramscope
