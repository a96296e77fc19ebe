#include "core/formats/trace/flows.h"

#include "core/base/hash_map.h"

namespace vramscope::trace {
namespace {

/// Far above the numbers in a file.
constexpr std::int64_t kFirstMadeUpId = std::int64_t{1} << 56;

using Place = std::pair<std::uint64_t, std::uint32_t>; // A time and a thread.

/// The start of each whole arrow, by the place of its end.
HashMap<Place, FlowEnd> arrowsOf(const Trace& trace, bool toBackward) {
    HashMap<std::uint64_t, const FlowEnd*> starts;
    for (const FlowEnd& end : trace.flows) {
        if (end.isStart && end.isToBackward == toBackward) starts.emplace(end.id, &end);
    }
    HashMap<Place, FlowEnd> arrows;
    for (const FlowEnd& end : trace.flows) {
        if (end.isStart || end.isToBackward != toBackward) continue;
        if (const auto start = starts.find(end.id); start != starts.end())
            arrows[{end.time, end.thread}] = *start->second;
    }
    return arrows;
}

} // namespace

void linkWorkByFlows(Trace& trace) {
    const auto isUnlinked = [](const Work& work) {
        return work.correlation == kNoId && work.externalId == kNoId;
    };
    if (std::none_of(trace.work.begin(), trace.work.end(), isUnlinked)) return;
    const HashMap<Place, FlowEnd> arrows = arrowsOf(trace, false);
    std::vector<Call> launches;
    for (Work& work : trace.work) {
        const auto arrow = isUnlinked(work) ? arrows.find({work.row.start, work.thread}) : arrows.end();
        if (arrow == arrows.end()) continue;
        const FlowEnd& start = arrow->second;
        work.correlation = kFirstMadeUpId + std::ssize(launches);
        launches.push_back({.start = start.time,
                            .end = start.time,
                            .number = work.correlation,
                            .thread = start.thread,
                            .kind = CallKind::Launch});
    }
    trace.addRun(std::move(launches));
}

void linkBackwardByFlows(Trace& trace) {
    const HashMap<Place, FlowEnd> arrows = arrowsOf(trace, true);
    std::vector<char> hasArrows(trace.threads.size());
    for (const auto& [end, start] : arrows) hasArrows[end.second] = 1;
    ForwardThreads& threads = trace.forwardThreads;
    std::vector<std::int64_t> forwardCalls(trace.threads.size());
    HashMap<Place, std::int64_t> madeUp; // By the place of the forward operator.
    for (std::vector<Call>& run : trace.runs) {
        for (Call& call : run) {
            if (call.kind != CallKind::Operator) continue;
            if (call.forwardThread == 0 && call.number != kNoId) {
                if (++forwardCalls[call.thread] > forwardCalls[threads.busiest])
                    threads.busiest = call.thread;
                continue;
            }
            if (hasArrows[call.thread] == 0) continue;
            const auto arrow = arrows.find({call.start, call.thread});
            if (arrow == arrows.end()) continue;
            const FlowEnd& start = arrow->second;
            if (call.number == kNoId) {
                call.number =
                    madeUp.try_emplace({start.time, start.thread}, kFirstMadeUpId + std::ssize(madeUp))
                        .first->second;
                call.forwardThread = static_cast<std::uint16_t>(UINT16_MAX - start.thread % INT16_MAX);
            }
            threads.known.emplace(call.forwardThread, start.thread);
        }
    }
    for (std::size_t i = 0; i < trace.runs.size() && !madeUp.empty(); ++i) {
        for (Call& call : trace.runs[i]) {
            const auto number = madeUp.find({call.start, call.thread});
            if (call.kind == CallKind::Operator && number != madeUp.end()) call.number = number->second;
        }
    }
}

} // namespace vramscope::trace
