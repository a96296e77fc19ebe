#include "capture/host/session/rank_questions.h"

#include <algorithm>
#include <set>

#include "capture/host/session/agent_feed.h"
#include "capture/host/session/attach.h"

namespace vramscope {
namespace {

void askForRank(ProcessInfo& process) {
    process.setRank({});
    std::optional<protocol::Rank> answer;
    bool isReady = false;
    // A plan with no window records nothing. The agent tells the rank before it is ready.
    AgentFeed feed(connectToAgent(process), CaptureLevel::Memory,
                   {.hasWindows = true, .takesCensuses = false}, [&](const protocol::Record& record) {
                       if (const auto rank = record.as<protocol::Rank>()) answer = rank;
                       isReady |= record.kind == protocol::Kind::StepEdge;
                   });
    for (const std::int64_t end = protocol::now() + 5 * kSecond;
         !isReady && protocol::now() < end && feed.pump(5);) {
    }
    feed.finish();
    process = feed.process();
    if (answer) process.setRank({answer->rank, answer->worldSize, process.localRank.value_or(-1)});
}

} // namespace

void askForRanks(std::vector<ProcessInfo>& processes) {
    std::set<std::int64_t> ranks;
    for (const ProcessInfo& process : processes) {
        if (process.rank && process.worldSize.value_or(INT64_MAX) >= std::ssize(processes))
            ranks.insert(*process.rank);
    }
    if (ranks.size() == processes.size()) return;
    for (ProcessInfo& process : processes) {
        if (!process.isSuspended) askForRank(process);
    }
    std::ranges::stable_sort(processes, {}, &ProcessInfo::rank);
}

} // namespace vramscope
