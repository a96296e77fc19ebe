#include "core/analysis/hangs/job_hang.h"

#include <deque>
#include <set>

#include "core/base/text.h"
#include "core/torch/collectives.h"
#include "core/torch/stalls.h"

namespace vramscope {
namespace {

const LoggedCollective* unfinishedOf(const Standing& rank) {
    return rank.log ? rank.log->firstUnfinished() : nullptr;
}

bool isStopped(const Standing& rank) {
    return !rank.threads.empty() && rank.threads[0].wait == ThreadWait::Stopped;
}

/// Whatever its collectives say, it cannot go on.
bool isFrozen(const Standing& rank) {
    return isStopped(rank) || rank.gilKeeper() != nullptr;
}

bool waitsForRanks(const Standing& rank) {
    const ThreadView* thread = rank.leadingThread();
    if (isFrozen(rank)) return false;
    if (unfinishedOf(rank) != nullptr || thread == nullptr) return unfinishedOf(rank) != nullptr;
    // Without a log, the end of backward is where DistributedDataParallel waits.
    return thread->activity == Activity::Distributed ||
           (!rank.log && rank.worldSize > 1 && thread->activity == Activity::Backward &&
            thread->wait == ThreadWait::Lock);
}

/// A server's other ranks wait like this for the next request.
bool onlyListens(const Standing& rank) {
    const LoggedCollective* call = unfinishedOf(rank);
    const ThreadView* thread = rank.leadingThread();
    if (rank.trains || thread == nullptr || thread->loop == LoopKind::Trains) return false;
    const CollectiveKind kind = collectiveKindOf(call != nullptr          ? call->name
                                                 : thread->frames.empty() ? ""
                                                                          : thread->frames[0].function);
    return kind == CollectiveKind::Broadcast || kind == CollectiveKind::Scatter ||
           kind == CollectiveKind::Receive;
}

/// It gets on, or is at work that runs no operator and often takes minutes.
bool isBusyForGoodReason(const Standing& rank) {
    const ThreadView* thread = rank.leadingThread();
    if (thread == nullptr || isFrozen(rank)) return false;
    return rank.quiet < kShortestStall / 2 ||
           (thread->activity >= Activity::Saving && rank.quiet < kLatestStall);
}

bool isStuckByItself(const Standing& rank) {
    if (!rank.isStalled || rank.threads.empty() || isBusyForGoodReason(rank)) return false;
    if (rank.gilKeeper() != nullptr) return true;
    if (!rank.working) return false;
    // With no step to compare it to, work that runs may only be slow. Python that stays in one function
    // spins.
    if (rank.usualStep != kUnknown) return true;
    const ThreadView &thread = *rank.leadingThread(), *worker = rank.stuckWorker();
    if (worker != nullptr && worker->wait == ThreadWait::Running) return rank.quiet >= kLatestStall;
    return thread.wait != ThreadWait::Running ||
           (thread.holdsGil && (!rank.moves || rank.quiet >= kLatestStall));
}

Culprit culpritOf(const Standing& rank, std::optional<HangCause> given = {}) {
    Culprit culprit{rank.rank, given.value_or(HangCause::Absent)};
    if (rank.log && !rank.log->calls.empty())
        culprit.call = unfinishedOf(rank) != nullptr ? *unfinishedOf(rank) : rank.log->calls.back();
    if (rank.threads.empty()) return culprit;
    culprit.thread = *rank.leadingThread();
    if (given) return culprit;
    const ThreadView* blocker = rank.gilKeeper();
    if (isStopped(rank)) {
        culprit.cause = HangCause::Stopped;
    } else if (blocker != nullptr) {
        culprit.cause = HangCause::Gil;
    } else if (blocker = rank.stuckWorker(); blocker != nullptr) {
        culprit.cause = blocker->wait == ThreadWait::Ended ? HangCause::DeadWorker : HangCause::Worker;
    } else {
        culprit.cause = culprit.thread->wait == ThreadWait::Running ? HangCause::Busy : HangCause::Blocked;
    }
    if (blocker != nullptr) culprit.blocker = *blocker;
    return culprit;
}

/// For each group that was made again, the Unix time of the new one's first call on any rank.
std::map<std::string, std::int64_t> restartsIn(const std::vector<const Standing*>& ranks) {
    std::map<std::string, std::int64_t> restarts;
    for (const Standing* rank : ranks) {
        if (!rank->log) continue;
        for (const auto& [name, group] : rank->log->groups) {
            if (!group.restartedAt) continue;
            std::int64_t& earliest = restarts.try_emplace(name, INT64_MAX).first->second;
            earliest = std::min(earliest, *group.restartedAt);
        }
    }
    return restarts;
}

class HangFinder {
public:
    explicit HangFinder(const std::vector<const Standing*>& ranks) {
        std::int64_t worldSize = 0;
        for (const Standing* rank : ranks) {
            worldSize = std::max(worldSize, rank->worldSize.value_or(0));
            hang_.isOfDumps |= rank->isDump;
            if (rank->threads.empty() && !rank->log) continue;
            ranks_[rank->rank] = rank;
            if (waitsForRanks(*rank)) waiters_.push_back(rank);
            if (rank->log && !isStopped(*rank)) logs_[rank->rank] = &*rank->log;
        }
        constexpr std::int64_t kMostRanks = 1'000'000;
        for (std::int64_t rank = 0; rank < std::min(worldSize, kMostRanks); ++rank) {
            if (!ranks_.contains(rank)) hang_.missing.push_back(rank);
        }
        hang_.hasRanks = ranks.size() > 1 || worldSize > 1 || hang_.isOfDumps;
        hang_.isOfOneRank = ranks.size() == 1 && hang_.hasRanks;
    }

    std::optional<JobHang> run() {
        const bool someWaitLong = std::ranges::any_of(
            waiters_, [](const Standing* rank) { return rank->isStalled && !isBusyForGoodReason(*rank); });
        if (someWaitLong && hang_.hasRanks) {
            if (!blameForWaits()) return std::nullopt;
        } else {
            for (const auto& [number, rank] : ranks_) {
                if (isStuckByItself(*rank)) hang_.culprits.push_back(culpritOf(*rank));
            }
            if (hang_.culprits.empty()) return std::nullopt;
        }
        std::ranges::sort(hang_.culprits, {}, &Culprit::rank);
        for (const auto& [number, rank] : ranks_) {
            if (!rank->isStalled || rank->isDump) continue;
            hang_.waited = std::max(hang_.waited, rank->waited);
            hang_.usualStep = std::max(hang_.usualStep, rank->usualStep);
            hang_.time = rank->time;
        }
        return std::move(hang_);
    }

private:
    /// False if the wait is no fault.
    bool blameForWaits() {
        hang_.waits = followWaits(logs_);
        const Waits& waits = hang_.waits;
        const std::vector<const Standing*> late = lateRanks();
        const bool isIdleServer =
            std::ranges::all_of(waiters_, [](const Standing* rank) { return onlyListens(*rank); }) &&
            (!late.empty() || !hang_.missing.empty()) && waits.mismatch.empty() &&
            std::ranges::none_of(late, [](const Standing* rank) { return rank->working || isFrozen(*rank); });
        if (isIdleServer) return false;
        blame(waits.mismatched, HangCause::Mismatch);
        blame(waits.overtaken, HangCause::Overtaken);
        for (const Standing* rank : late) {
            if (!isBusyForGoodReason(*rank) && !isBlamed(rank->rank))
                hang_.culprits.push_back(culpritOf(*rank));
        }
        if (hang_.culprits.empty() && !late.empty()) return false;
        if (hang_.culprits.empty() && !hang_.isOfOneRank) blameTheRest();
        for (const Standing* rank : waiters_) {
            if (!isBlamed(rank->rank)) hang_.waiters.push_back(culpritOf(*rank, HangCause::Collective));
        }
        return true;
    }

    /// Those that others wait for, and that wait for no rank themselves.
    std::vector<const Standing*> lateRanks() const {
        const Waits& waits = hang_.waits;
        // Sends, receives and the making of a group may be in no log, and could wait for anyone.
        const bool logsTellAll = std::ranges::all_of(
            waiters_, [](const Standing* rank) { return unfinishedOf(*rank) != nullptr; });
        std::vector<const Standing*> late;
        for (const auto& [number, rank] : ranks_) {
            const bool isAwaited = !logsTellAll || std::ranges::binary_search(waits.absent, number) ||
                                   std::ranges::binary_search(waits.unseen, number);
            if (isFrozen(*rank) || (isAwaited && !waitsForRanks(*rank))) late.push_back(rank);
        }
        return late;
    }

    /// Every rank that was seen waits for others.
    void blameTheRest() {
        const Waits& waits = hang_.waits;
        if (!waits.absent.empty()) return blame(waits.absent, std::nullopt);
        for (const std::int64_t rank : waits.waits.empty() ? hang_.missing : waits.unseen) {
            hang_.culprits.push_back(ranks_.contains(rank) ? culpritOf(*ranks_.at(rank))
                                                           : Culprit{rank, HangCause::Unseen});
        }
        if (!hang_.culprits.empty()) return;
        if (!waits.waits.empty()) return blame(waits.circle, HangCause::Circle);
        // With no logs, the lines tell a rank that is in another collective than most.
        std::map<std::optional<Site>, Ranks> byLine;
        for (const Standing* rank : waiters_) byLine[rank->leadingThread()->site()].push_back(rank->rank);
        for (const auto& [line, ranks] : byLine) {
            if (byLine.size() > 1 && 2 * ranks.size() <= waiters_.size()) blame(ranks, HangCause::Mismatch);
        }
    }

    void blame(const Ranks& ranks, std::optional<HangCause> cause) {
        for (const std::int64_t rank : ranks) {
            hang_.culprits.push_back(culpritOf(*ranks_.at(rank), cause));
            blamed_.insert(rank);
        }
    }

    bool isBlamed(std::int64_t rank) const { return blamed_.contains(rank); }

    std::map<std::int64_t, const Standing*> ranks_;
    std::map<std::int64_t, const CollectiveLog*> logs_;
    std::vector<const Standing*> waiters_;
    std::set<std::int64_t> blamed_;
    JobHang hang_;
};

} // namespace

std::optional<Site> Culprit::site() const {
    if (blocker && blocker->site() && blocker->wait != ThreadWait::Stopped) return blocker->site();
    if (thread && thread->site()) return thread->site();
    // The line of a call that has finished is not where the rank stands now.
    return call && !call->isFinished ? call->site : std::nullopt;
}

std::optional<JobHang> hangOf(const std::vector<const Standing*>& ranks) {
    const std::map<std::string, std::int64_t> restarts = restartsIn(ranks);
    if (restarts.empty()) return HangFinder(ranks).run();
    std::deque<Standing> copies;
    std::vector<const Standing*> current;
    for (const Standing* rank : ranks) {
        Standing& copy = copies.emplace_back(*rank);
        current.push_back(&copy);
        if (!copy.log) continue;
        for (const auto& [group, time] : restarts) copy.log->forgetOldGroup(group, time);
    }
    return HangFinder(current).run();
}

} // namespace vramscope
