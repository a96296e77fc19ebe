#include "core/present/words/threads.h"

#include <fmt/core.h>

#include <set>

#include "core/base/text.h"
#include "core/present/words/labels.h"
#include "core/torch/collectives.h"
#include "core/torch/frames.h"

namespace vramscope {
namespace {

struct GroupMembers {
    const ThreadView* example;
    std::set<std::int64_t> ranks;
    std::set<std::string> labels;
    std::size_t count = 0, place = 0;
};

std::string whoOf(const GroupMembers& members) {
    const ThreadView& example = *members.example;
    const std::size_t each = members.count / std::max<std::size_t>(1, members.ranks.size());
    std::string who = *members.labels.begin();
    if (members.labels.size() > 1) {
        const char* noun = example.worker == 0 ? "thread" : example.isMain ? "worker" : "worker thread";
        who = each > 1 ? formatCount(static_cast<std::int64_t>(members.count), noun)
                       : fmt::format("a {}", noun);
    }
    return members.ranks.empty() ? who
                                 : ranksLabel({members.ranks.begin(), members.ranks.end()}) + ": " + who;
}

} // namespace

std::string ranksLabel(const Ranks& ranks) {
    constexpr std::size_t kLongestList = 60;
    std::string list = rankListText(ranks, ", ");
    if (list.size() > kLongestList)
        list = fmt::format("{} and more ({} in all)", list.substr(0, list.rfind(',', kLongestList)),
                           ranks.size());
    return (ranks.size() == 1 ? "rank " : "ranks ") + list;
}

std::string threadLabel(const ThreadView& thread) {
    if (thread.worker == 0) return thread.name;
    const std::string worker = fmt::format("worker {}", thread.worker);
    return !thread.isMain          ? worker + ", " + thread.name
           : thread.frames.empty() ? worker + " (" + thread.name + ")"
                                   : worker;
}

std::string describeWait(const ThreadView& thread) {
    constexpr std::array<const char*, static_cast<std::size_t>(ThreadWait::Count)> kWords{
        "waits",
        "runs",
        "waits for the GIL",
        "waits on a lock",
        "sleeps",
        "waits on a pipe or socket",
        "waits to read",
        "waits to write",
        "waits for standard input",
        "waits for a connection",
        "waits for a child process",
        "waits for a disk or a driver",
        "waits in a system call",
        "is stopped by a signal",
        "has ended"};
    std::string text = kWords[static_cast<std::size_t>(thread.wait)];
    if (!thread.waitsOn.empty())
        text += (thread.wait == ThreadWait::Ended  ? " with "
                 : thread.waitsOn.starts_with('/') ? " "
                                                   : " a ") +
                thread.waitsOn;
    if (!thread.op.empty()) text += (thread.wait == ThreadWait::Running ? " " : " in ") + thread.op;
    return thread.holdsGil && thread.wait != ThreadWait::Stopped ? text + " with the GIL" : text;
}

std::string describePlace(const ThreadView& thread) {
    if (thread.frames.empty()) return {};
    // The call that the job's line has made says more than the library's innermost frame. A wrapper does not.
    std::size_t called = thread.own;
    const auto isWrapper = [](const Site& frame) {
        return withoutClass(frame.function) == "wrapper" || frame.function.ends_with("_call_impl");
    };
    while (called > 0 && (called == thread.own || isWrapper(thread.frames[called]))) --called;
    const std::string own = siteLabel(thread.frames[thread.own]);
    return called == thread.own ? " at " + own
                                : fmt::format(" in {}, called from {}", thread.frames[called].function, own);
}

std::vector<ThreadGroup> groupThreads(const std::vector<RankThreads>& ranks, const Ranks& first) {
    std::map<std::tuple<bool, bool, std::string, std::vector<Site>>, GroupMembers> groups;
    for (const auto& [rank, threads] : ranks) {
        for (const ThreadView& thread : *threads) {
            const std::size_t place = groups.size();
            GroupMembers& members =
                groups
                    .try_emplace({thread.worker != 0, thread.isMain, describeWait(thread), thread.frames},
                                 GroupMembers{.example = &thread, .place = place})
                    .first->second;
            if (rank) members.ranks.insert(*rank);
            members.labels.insert(threadLabel(thread));
            ++members.count;
        }
    }
    std::map<std::tuple<bool, bool, bool, std::size_t>, ThreadGroup> inOrder;
    for (const auto& [key, members] : groups) {
        const ThreadView& thread = *members.example;
        const bool isInJob =
            !thread.frames.empty() &&
            homeOf(thread.frames[thread.own].file, thread.frames[thread.own].line) == FrameHome::Job;
        const bool isTelling = thread.holdsGil || isInJob || (thread.isMain && thread.worker == 0) ||
                               thread.wait >= ThreadWait::Stopped;
        const bool isFirst = std::ranges::all_of(
            members.ranks, [&first](std::int64_t rank) { return std::ranges::binary_search(first, rank); });
        inOrder[{!isTelling, !isFirst, thread.worker != 0, members.place}] = {
            whoOf(members), describeWait(thread), thread.frames, thread.own, isTelling};
    }
    std::vector<ThreadGroup> result;
    for (auto& [key, group] : inOrder) result.push_back(std::move(group));
    return result;
}

} // namespace vramscope
