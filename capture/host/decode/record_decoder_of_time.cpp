// The records that say why a job is stuck or slow: CUDA's calls and counters, collectives and threads.
#include <cstring>

#include "capture/host/decode/record_decoder.h"
#include "core/base/text.h"

namespace vramscope {

void RecordDecoder::handle(const protocol::CudaCall& call) {
    libraryCalls_.beginCudaCall({now_, thread_, symbols_.string(call.name), symbols_.stack(call.stack)});
}

void RecordDecoder::handle(const protocol::CudaCallEnd&) {
    libraryCalls_.endCudaCall(thread_, now_);
}

void RecordDecoder::handle(const protocol::NvtxRange& range) {
    if (range.isEnd != 0) return libraryCalls_.endRange(thread_, now_, range.domain, range.id);
    libraryCalls_.beginRange({now_, thread_, symbols_.string(range.name), symbols_.stack(range.stack)},
                             range.domain, range.id);
}

void RecordDecoder::handle(const protocol::GraphNode& node) {
    // A server's graphs have far fewer. A job that captures without end loses the names of its older ones.
    constexpr std::size_t kMostNodes = 2'000'000;
    if (graphNodes_.size() > kMostNodes) graphNodes_.clear();
    if (node.original != 0) {
        const auto original = graphNodes_[node.original];
        graphNodes_[node.node] = original;
        return;
    }
    const PagedColumn<Slice>& slices = builder_.store().current().slices;
    const SliceId op = builder_.calls().currentOperator(thread_);
    graphNodes_[node.node] = {op ? slices[op].name : StringId(), symbols_.stack(node.stack)};
}

void RecordDecoder::handle(const protocol::DriverWait& wait) {
    if (samples_.hasBudget() && !samples_.wasSampling(sinceOrigin(wait.start))) return;
    static_assert(static_cast<int>(DriverWaitKind::Profiler) == protocol::DriverWait::Profiler);
    if (const TimeRange range = recordedPartOf(wait.start, wait.end); range.duration() > 0)
        builder_.store().add(DriverWait{range, wait.stream, static_cast<DriverWaitKind>(wait.what)});
}

void RecordDecoder::handle(const protocol::Counters& counters, std::string_view row) {
    DeviceCounters sample;
    const MemorySpace device = cuda(counters.device);
    if (row.size() != sizeof sample || !builder_.store().current().memory.contains(device)) return;
    std::memcpy(&sample, row.data(), sizeof sample);
    sample.time = recordedPartOf(sample.time, sample.time).end;
    builder_.store().add(device, sample);
}

void RecordDecoder::handle(const protocol::CollectiveLog& part, std::string_view bytes) {
    collectives_.add(part, bytes, end_.value_or(now_));
}

void RecordDecoder::handle(const protocol::PythonThread& thread, std::string_view name) {
    constexpr std::size_t kMostNames = 100'000;
    if (pythonThreads_.size() > kMostNames) pythonThreads_.clear();
    if (!name.empty()) pythonThreads_[thread.thread] = builder_.symbols().string(validUtf8(name));
}

void RecordDecoder::handle(const protocol::ThreadDump& dump) {
    dump_ = {};
    dump_ = builder_.store().add(
        ThreadDump{recordedPartOf(dump.time, dump.time).end, std::min(dump.quiet, Store::kMaxBytes),
                   dump.usualStep, std::min(dump.gilHeld, Store::kMaxBytes), kCpu, jobHasOptimizer_});
}

void RecordDecoder::handle(const protocol::ThreadState& thread) {
    if (!dump_) return; // The recording starts after its dump did.
    const Recording& recording = builder_.store().current();
    const bool isOwn = thread.worker == 0;
    // The records have gone on since the threads were read.
    SliceId op = isOwn ? builder_.calls().currentOperator(thread.thread) : SliceId();
    while (op && recording.slices[op].start > recording.threadDumps[dump_].time)
        op = recording.slices[op].parent;
    const auto named = isOwn ? pythonThreads_.find(thread.thread) : pythonThreads_.end();
    builder_.store().add(
        ThreadState{dump_, named != pythonThreads_.end() ? named->second : symbols_.string(thread.name),
                    symbols_.string(thread.waitsOn), symbols_.stack(thread.stack), op, thread.worker,
                    thread.thread, static_cast<ThreadWait>(thread.wait), static_cast<LoopKind>(thread.loop),
                    thread.isMain != 0, thread.holdsGil != 0});
}

void RecordDecoder::handle(const protocol::StackSample& sample) {
    if (const TimeRange range = recordedPartOf(sample.start, sample.end); range.duration() > 0)
        builder_.store().add(StackSample{range, symbols_.stack(sample.stack), sample.worker, sample.thread,
                                         kCpu, static_cast<ThreadWait>(sample.wait), sample.holdsGil != 0});
}

TimeRange RecordDecoder::recordedPartOf(std::int64_t start, std::int64_t end) const {
    // What the host reads may be a heartbeat ahead of the agent's records.
    const Timestamp limit = end_.value_or(now_ + 200 * kMillisecond);
    return {std::min(limit, sinceOrigin(start)), std::min(limit, sinceOrigin(end))};
}

} // namespace vramscope
