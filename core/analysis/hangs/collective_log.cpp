#include "core/analysis/hangs/collective_log.h"

#include <utility>

#include "core/analysis/memory/site_finder.h"

namespace vramscope {
namespace {

Duration thirdLongestPause(const std::vector<const Collective*>& calls) {
    constexpr std::size_t kFewestPauses = 6;
    std::vector<Duration> pauses;
    for (std::size_t i = 1; i < calls.size(); ++i)
        pauses.push_back(calls[i]->calledAt - calls[i - 1]->calledAt);
    if (pauses.size() < kFewestPauses) return kUnknown;
    std::ranges::nth_element(pauses, pauses.begin() + 2, std::greater<>());
    return std::min(pauses[2], 3600 * kSecond);
}

/// A group that is made again counts its calls from the start, so the earlier ones compare with nothing.
void dropCallsBeforeRestarts(const Recording& recording, std::vector<const Collective*>& calls,
                             CollectiveLog& log) {
    std::map<StringId, std::int64_t> sequences, restarts;
    for (const Collective* call : calls) {
        if (call->isPointToPoint) continue;
        const StringId group = recording.processGroups[call->group].name;
        if (std::exchange(sequences[group], call->sequence) > call->sequence && call->sequence <= 1)
            log.groups[std::string(recording.text(group))].restartedAt = restarts[group] = call->calledAt;
    }
    std::erase_if(calls, [&](const Collective* call) {
        return call->calledAt < restarts[recording.processGroups[call->group].name];
    });
}

} // namespace

const LoggedCollective* CollectiveLog::firstUnfinished() const {
    const auto found = std::ranges::find(calls, false, &LoggedCollective::isFinished);
    return found != calls.end() ? &*found : nullptr;
}

void CollectiveLog::forgetOldGroup(const std::string& name, std::int64_t restartedAt) {
    const auto group = groups.find(name);
    if (group == groups.end() || group->second.restartedAt) return;
    const auto last = std::ranges::find(calls.rbegin(), calls.rend(), name, &LoggedCollective::group);
    // A process that has only joined the new group may have made its first call before the others.
    if (last == calls.rend() || last->calledAt >= restartedAt || last->sequence <= 1) return;
    std::erase_if(calls, [&name](const LoggedCollective& call) { return call.group == name; });
    group->second.completed = kUnknown;
}

std::optional<CollectiveLog> collectiveLogOf(const Recording& recording, Timestamp since) {
    constexpr std::size_t kKeptOfAGroup = 48;
    CollectiveLog log;
    std::map<StringId, ProcessGroupId> readings; // By name.
    for (std::size_t i = 0; i < recording.processGroups.size(); ++i) {
        const ProcessGroup& group = recording.processGroups[i];
        if (group.space.process != 0 || group.seen == kUnknown || group.seen < since ||
            readings.contains(group.name))
            continue;
        readings[group.name] = ProcessGroupId(i);
        log.groups[std::string(recording.text(group.name))] = {std::string(recording.text(group.description)),
                                                               std::string(recording.text(group.members)),
                                                               group.completed};
    }
    if (readings.empty()) return std::nullopt;

    std::vector<const Collective*> calls;
    for (const Collective& call : recording.collectives) {
        const StringId name = recording.processGroups[call.group].name;
        const auto reading = readings.find(name);
        if (reading == readings.end() || call.calledAt < 0 ||
            (call.isFinished ? call.group > reading->second : call.group != reading->second))
            continue;
        calls.push_back(&call);
    }
    std::ranges::stable_sort(calls, {}, &Collective::calledAt);
    log.longPause = thirdLongestPause(calls);
    dropCallsBeforeRestarts(recording, calls, log);

    // Each group keeps its newest finished calls and its oldest unfinished ones.
    std::map<StringId, std::size_t> finishedLeft, unfinishedSeen;
    for (const Collective* call : calls) {
        if (call->isFinished) ++finishedLeft[recording.processGroups[call->group].name];
    }
    SiteFinder sites(recording, true);
    for (const Collective* call : calls) {
        const StringId group = recording.processGroups[call->group].name;
        if (call->isFinished && finishedLeft[group]-- > kKeptOfAGroup) continue;
        if (!call->isFinished && unfinishedSeen[group]++ >= kKeptOfAGroup) continue;
        LoggedCollective& logged = log.calls.emplace_back(
            LoggedCollective{std::string(recording.text(group)), std::string(recording.text(call->name)),
                             std::string(recording.text(call->inputs)), call->sequence, call->isPointToPoint,
                             call->isFinished});
        logged.calledAt = call->calledAt;
        if (!call->stack) continue;
        logged.site = sites[sites.indexOf({.stack = call->stack})];
        logged.site->frame = {};
    }
    return log;
}

} // namespace vramscope
