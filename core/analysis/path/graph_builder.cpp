// A recording does not say which event a stream or a thread waited for, so that is told from the times: what
// starts or returns just as some work ends, and could have done so earlier, has waited for that work.
#include "core/analysis/path/graph_builder.h"

#include "core/analysis/path/host_spans.h"
#include "core/base/hash_map.h"
#include "core/base/sorting.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

/// A kernel that is ready starts within this time, and one that was launched a moment ago within the next.
constexpr Duration kKernelGap = 2 * kMicrosecond, kLaunchDelay = 8 * kMicrosecond;
/// What has waited for some work goes on within this time after its end.
constexpr Duration kWakeUp = 100 * kMicrosecond;

class GraphBuilder {
    using Node = WaitGraph::Node;
    using Moment = WaitGraph::Moment;

public:
    GraphBuilder(const Recording& recording, TimeRange range)
        : recording_(recording), range_(range), waits_(recording) {}

    WaitGraph run() {
        addWork();
        findBlocks();
        addHost();
        std::map<TrackId, const Work*> latest;
        for (const Work& work : work_) linkStart(work, std::exchange(latest[work.track], &work));
        return std::move(graph_);
    }

private:
    struct Work {
        GpuWorkId id;
        TimeRange range;
        Timestamp launched;
        TrackId track;
        PathPart part;
        Node start = 0, end = 0;
    };

    /// A call in which the CPU needs that work to have ended. Its range is empty if it had already.
    struct Block {
        TimeRange range;
        const Work* work;
    };

    void addWork() {
        HashMap<std::uint64_t, bool> communicates;
        for (std::size_t i = 0; i < recording_.gpuWork.size(); ++i) {
            const GpuWork& row = recording_.gpuWork[i];
            if (row.end <= range_.start ||
                (row.launched != kUnknown ? row.launched : row.start) >= range_.end ||
                recording_.tracks[row.track].space.process != 0)
                continue;
            const auto [known, isNew] = communicates.try_emplace(row.name.raw());
            if (isNew) known.value() = isCommunication(recording_.text(row.name));
            const PathCause cause = row.kind != GpuWorkKind::Kernel ? PathCause::Copy
                                    : known->second                 ? PathCause::Communication
                                                                    : PathCause::Compute;
            work_.append({GpuWorkId(i),
                          {row.start, std::max(row.end, row.start + 1)},
                          row.launched,
                          row.track,
                          {cause, row.name}});
        }
        sortNearlySorted(work_, [](const Work& a, const Work& b) { return a.range.start < b.range.start; });
        for (Work& work : work_) {
            work.start = graph_.add(work.range.start, Moment::WorkStart);
            work.end = graph_.add(work.range.end, Moment::WorkEnd);
            graph_.link({work.start, work.end, work.range.duration(), work.part, work.id}, true);
            graph_.markAsEnd(work.end);
            byEnd_.push_back(&work);
            if (range_.contains(work.launched)) launches_.push_back(work.launched);
        }
        sortNearlySorted(byEnd_, [](const Work* a, const Work* b) { return a->range.end < b->range.end; });
        sortNearlySorted(launches_, std::less<>());
    }

    /// Null if none has. Only the last few are tried for a stream.
    const Work* lastEndedBy(Timestamp time, std::int64_t stream = kUnknown) const {
        constexpr std::ptrdiff_t kMostTried = 64;
        const auto next =
            std::ranges::upper_bound(byEnd_, time, {}, [](const Work* work) { return work->range.end; });
        for (auto work = next; work != byEnd_.begin() && next - work < kMostTried;) {
            --work;
            if (stream == kUnknown || recording_.tracks[(*work)->track].number == stream) return *work;
        }
        return nullptr;
    }

    void addBlock(TimeRange call, const Work* work) {
        if (work == nullptr || (!blocks_.empty() && call.start < blocks_.back().range.end)) return;
        // A call may launch what it then waits for, as .item() does its copy.
        const Timestamp start = call.contains(work->launched) ? work->launched : call.start;
        blocks_.push_back({{start, std::max(start, work->range.end)}, work});
    }

    void findBlocks() {
        std::map<Timestamp, std::int64_t> streams; // That a wait was for, by its end.
        for (const DriverWait& wait : recording_.driverWaits) {
            if (wait.stream != kUnknown && range_.overlap(wait.range) > 0)
                streams[wait.range.end] = wait.stream;
        }
        std::vector<std::int8_t> synchronises(recording_.strings.size() + 1, -1);
        const std::size_t last = work_.size() == 0 ? 0 : recording_.slicesBefore(range_.end);
        for (std::size_t i = recording_.slicesBefore(range_.start); i < last; ++i) {
            const Slice& slice = recording_.slices[i];
            std::int8_t& isWait = synchronises[slice.name.raw()];
            if (isWait < 0)
                isWait = waitKindOf(recording_.text(slice.name)) == WaitKind::Synchronisation ? 1 : 0;
            const TimeRange call{slice.start, std::min(recording_.rangeOf(SliceId(i)).end, range_.end)};
            if (isWait != 0) {
                const auto stream = streams.lower_bound(call.start);
                addBlock(call, lastEndedBy(call.end, stream != streams.end() && stream->first <= call.end
                                                         ? stream->second
                                                         : kUnknown));
            } else if (slice.kind == SliceKind::RuntimeCall && call.duration() > kWakeUp) {
                // A copy from pageable memory blocks, and so does a launch into a full queue.
                const Work* work = lastEndedBy(call.end);
                if (work != nullptr && work->range.end > call.end - kWakeUp && work->launched <= call.start)
                    addBlock(call, work);
            }
        }
    }

    void addHost() {
        const std::vector<PathSpan> spans = hostSpansOf(recording_, waits_, range_);
        hostTimes_ = launches_;
        hostTimes_.push_back(range_.start);
        for (const PathSpan& span : spans) hostTimes_.push_back(span.range.end);
        for (const Block& block : blocks_)
            hostTimes_.insert(hostTimes_.end(), {block.range.start, block.range.end});
        sortNearlySorted(hostTimes_, std::less<>());
        hostTimes_.erase(std::unique(hostTimes_.begin(), hostTimes_.end()), hostTimes_.end());

        firstHostNode_ = graph_.add(range_.start, Moment::OnCpu);
        auto span = spans.begin();
        auto block = blocks_.begin();
        for (std::size_t i = 1; i < hostTimes_.size(); ++i) {
            const TimeRange piece{hostTimes_[i - 1], hostTimes_[i]};
            while (span->range.end < piece.end) ++span;
            while (block != blocks_.end() && block->range.end <= piece.start) ++block;
            const bool isBlocked = block != blocks_.end() && block->range.start <= piece.start;
            const Node node = graph_.add(piece.end, Moment::OnCpu);
            graph_.link({node - 1, node, isBlocked ? 0 : piece.duration(), span->part, span->event}, true);
        }
        // Where the GPU's work is the last thing in a recording, the CPU's silence until then is no work.
        const bool endsOnGpu =
            !byEnd_.empty() && std::min(byEnd_.back()->range.end, range_.end) >= recording_.range.end;
        const bool isSilent = endsOnGpu && spans.back().part.cause == PathCause::OtherCode;
        graph_.markAsEnd(hostNodeAt(isSilent ? spans.back().range.start : range_.end));
        for (const Block& each : blocks_)
            graph_.link({each.work->end, hostNodeAt(each.range.end), 0, {PathCause::Synchronisation}, {}},
                        each.range.duration() > 0);
    }

    Node hostNodeAt(Timestamp time) const {
        return firstHostNode_ +
               static_cast<Node>(std::ranges::lower_bound(hostTimes_, time) - hostTimes_.begin());
    }

    /// `before` is the work before it on its stream, if any.
    void linkStart(const Work& work, const Work* before) {
        const Timestamp start = work.range.start;
        std::vector<WaitGraph::Edge>& edges = candidates_;
        edges.clear();
        const auto add = [&](Node from, Duration usual, PathPart part, PathEvent event) {
            if (graph_.precedes(from, work.start))
                edges.push_back(
                    {from, work.start, std::min(usual, start - graph_.timeOf(from)), part, event});
        };
        if (range_.contains(work.launched))
            add(hostNodeAt(work.launched), kLaunchDelay, {PathCause::Launch}, work.id);
        if (before != nullptr && before->range.end <= start)
            add(before->end, kKernelGap, {PathCause::BetweenKernels}, work.id);
        // Recent GPUs can start a kernel while the one before it drains.
        if (before != nullptr && before->range.end > start)
            add(before->start, kNever, before->part, before->id);

        const auto readyAt = [this](const WaitGraph::Edge& edge) {
            return graph_.timeOf(edge.from) + edge.weight;
        };
        const Timestamp ready = edges.empty() ? work.launched : readyAt(std::ranges::max(edges, {}, readyAt));
        if (const Work* other = start - ready > kLaunchDelay ? lastEndedBy(start) : nullptr;
            other != nullptr && other->range.end > std::max(ready, start - kWakeUp))
            add(other->end, kKernelGap, {PathCause::BetweenKernels}, work.id);
        if (edges.empty()) return;
        WaitGraph::Edge& binding = *std::ranges::max_element(edges, {}, readyAt);
        binding.weight = start - graph_.timeOf(binding.from);
        for (const WaitGraph::Edge& edge : edges) graph_.link(edge, &edge == &binding);
    }

    const Recording& recording_;
    TimeRange range_;
    CpuWaits waits_;
    WaitGraph graph_;
    BigArray<Work> work_; // In order of start.
    std::vector<const Work*> byEnd_;
    std::vector<Block> blocks_;
    std::vector<WaitGraph::Edge> candidates_; // For the start of one piece of work.
    std::vector<Timestamp> launches_, hostTimes_;
    Node firstHostNode_ = 0;
};

} // namespace

WaitGraph waitGraphOf(const Recording& recording, TimeRange range) {
    WaitGraph graph = GraphBuilder(recording, range).run();
    graph.finish(); // Once the builder has given its memory back.
    return graph;
}

} // namespace vramscope
