#include "core/analysis/hangs/waits.h"

#include <set>

#include "core/torch/collectives.h"

namespace vramscope {
namespace {

using Logs = std::map<std::int64_t, const CollectiveLog*>;

/// What must be equal on all ranks.
std::string signatureOf(const LoggedCollective& call) {
    return needsEqualInputs(call.name) ? call.name + " " + call.inputs : call.name;
}

/// The call that came next when the calls before it last looked most like those before `sequence`.
std::string expectedSignature(const CollectiveLog& log, const std::string& group, std::int64_t sequence) {
    std::vector<std::string> history;
    for (const LoggedCollective& call : log.calls) {
        if (call.group == group && !call.isPointToPoint && call.sequence < sequence)
            history.push_back(signatureOf(call));
    }
    std::pair<std::ptrdiff_t, std::string> best;
    for (auto next = history.begin(); next != history.end(); ++next) {
        const auto before = std::make_reverse_iterator(next);
        const std::ptrdiff_t length = std::mismatch(before, history.rend(), history.rbegin()).first - before;
        if (length > 0 && length >= best.first) best = {length, *next};
    }
    return best.second;
}

class WaitFollower {
public:
    explicit WaitFollower(const Logs& logs) : logs_(logs) {
        for (const auto& [rank, log] : logs) {
            for (const auto& [name, group] : log->groups) {
                Group& known = groups_[name];
                if (known.members.empty())
                    known = {group.description, parseRankList(group.members), std::move(known.places)};
                known.places[rank].completed = group.completed;
            }
            for (const LoggedCollective& call : log->calls) {
                if (!call.isPointToPoint) groups_[call.group].places[rank].add(call);
            }
        }
        // Some versions do not list a group's members. Those that know it are among them.
        for (auto& [name, group] : groups_) {
            if (!group.members.empty()) continue;
            for (const auto& [rank, place] : group.places) group.members.push_back(rank);
        }
    }

    Waits run() {
        for (const auto& [name, group] : groups_) {
            followGroup(group);
            if (result_.mismatch.empty()) findMismatch(name, group);
        }
        for (const auto& [rank, log] : logs_) followOldest(rank, *log);
        for (auto& [key, wait] : waits_) result_.waits.push_back(std::move(wait));
        std::ranges::stable_sort(result_.waits, std::greater<>(),
                                 [](const SharedWait& wait) { return wait.ranks.size(); });
        for (const std::int64_t rank : awaited_) {
            if (std::ranges::binary_search(result_.mismatched, rank)) continue;
            if (!logs_.contains(rank)) {
                result_.unseen.push_back(rank);
            } else if (logs_.at(rank)->firstUnfinished() == nullptr) {
                result_.absent.push_back(rank);
            }
        }
        if (result_.mismatch.empty()) result_.overtaken.assign(overtaken_.begin(), overtaken_.end());
        if (result_.mismatch.empty() && result_.absent.empty() && overtaken_.empty() &&
            result_.unseen.empty())
            findCircle();
        return std::move(result_);
    }

private:
    /// How far one rank has got in one group.
    struct Place {
        const LoggedCollective* oldest = nullptr; // That is not finished.
        std::int64_t last = kUnknown, completed = kUnknown;

        void add(const LoggedCollective& call) {
            if (!call.isFinished && oldest == nullptr) oldest = &call;
            last = std::max(last, call.sequence);
        }
    };

    struct Group {
        std::string description;
        Ranks members;
        std::map<std::int64_t, Place> places;
    };

    /// How the members stand to one collective.
    struct Attendance {
        Ranks notThere; // They have not called it, or an earlier call holds them up.
        bool someHaveFinished = false;
    };

    /// `own` is the place of a rank that has not finished the collective.
    const Attendance& attendanceOf(const Group& group, const Place& own) {
        const std::int64_t sequence = own.oldest->sequence;
        const auto [entry, isNew] = attendances_.try_emplace({&group, sequence});
        if (!isNew) return entry->second;
        for (const std::int64_t member : group.members) {
            const auto found = group.places.find(member);
            const Place place = found != group.places.end() ? found->second : Place();
            // A dump may list only what is unfinished. Then PyTorch's own count tells what has finished.
            const bool isPast = place.oldest != nullptr ? place.oldest->sequence > sequence
                                : place.last != kUnknown
                                    ? place.last >= sequence
                                    : own.completed != kUnknown && place.completed > own.completed;
            entry->second.someHaveFinished |= isPast;
            const bool isThere = place.oldest != nullptr && place.oldest->sequence == sequence &&
                                 place.oldest == logs_.at(member)->firstUnfinished();
            if (!isPast && !isThere) entry->second.notThere.push_back(member);
        }
        return entry->second;
    }

    void followGroup(const Group& group) {
        std::set<std::int64_t> followed;
        for (const auto& [rank, place] : group.places) {
            if (place.oldest == nullptr) continue;
            const Attendance& attendance = attendanceOf(group, place);
            if (attendance.someHaveFinished && needsAllRanks(collectiveKindOf(place.oldest->name))) {
                overtaken_.insert(rank);
            } else if (followed.insert(place.oldest->sequence).second) {
                awaited_.insert(attendance.notThere.begin(), attendance.notThere.end());
            }
        }
    }

    void followOldest(std::int64_t rank, const CollectiveLog& log) {
        const LoggedCollective* call = log.firstUnfinished();
        if (call == nullptr) return;
        const Group& group = groups_[call->group];
        const auto [entry, isNew] = waits_.try_emplace({call->group, call->sequence, call->name},
                                                       SharedWait{*call, group.description});
        SharedWait& wait = entry->second;
        wait.ranks.push_back(rank);
        wait.hasSeveralLines |= wait.call.site != call->site;
        if (!isNew) return;
        if (!call->isPointToPoint) {
            wait.waitsFor = attendanceOf(group, group.places.at(rank)).notThere;
        } else if (const auto peer = peerInName(call->name); peer && *peer < std::ssize(group.members)) {
            wait.waitsFor = {group.members[*peer]};
            awaited_.insert(group.members[*peer]);
        }
    }

    void findMismatch(const std::string& name, const Group& group) {
        std::int64_t sequence = INT64_MAX;
        for (const auto& [rank, place] : group.places) {
            if (place.oldest != nullptr) sequence = std::min(sequence, place.oldest->sequence);
        }
        std::map<std::string, SharedWait> sides;
        for (const auto& [rank, place] : group.places) {
            const std::vector<LoggedCollective>& calls = logs_.at(rank)->calls;
            // Calls that are coalesced share a number, and the last stands for them.
            const auto call = std::find_if(calls.rbegin(), calls.rend(), [&](const LoggedCollective& each) {
                return each.sequence == sequence && !each.isPointToPoint && each.group == name;
            });
            if (call != calls.rend())
                sides.try_emplace(signatureOf(*call), SharedWait{*call, group.description})
                    .first->second.ranks.push_back(rank);
        }
        if (sides.size() < 2) return;

        const std::string expected =
            expectedSignature(*logs_.at(sides.begin()->second.ranks[0]), name, sequence);
        const auto weightOf = [&expected](const SharedWait& side) {
            return std::pair(side.ranks.size(), signatureOf(side.call) == expected);
        };
        for (auto& [signature, side] : sides) result_.mismatch.push_back(std::move(side));
        std::ranges::stable_sort(result_.mismatch, std::greater<>(), weightOf);
        const bool isTie = weightOf(result_.mismatch[0]) == weightOf(result_.mismatch[1]);
        for (const SharedWait& side : std::span(result_.mismatch).subspan(isTie ? 0 : 1))
            result_.mismatched.insert(result_.mismatched.end(), side.ranks.begin(), side.ranks.end());
        std::ranges::sort(result_.mismatched);
    }

    /// Waits that nobody waits on are peeled off. Of those that remain, the largest is taken for right.
    void findCircle() {
        std::map<std::int64_t, std::size_t> waitOfRank;
        const std::vector<SharedWait>& waits = result_.waits;
        for (std::size_t i = 0; i < waits.size(); ++i) {
            for (const std::int64_t rank : waits[i].ranks) waitOfRank[rank] = i;
        }
        std::vector<std::size_t> waiters(waits.size()), peeled;
        const auto forEachAwaited = [&](std::size_t wait, const auto& visit) {
            for (const std::int64_t rank : waits[wait].waitsFor) {
                if (waitOfRank.contains(rank)) visit(waitOfRank[rank]);
            }
        };
        for (std::size_t i = 0; i < waits.size(); ++i)
            forEachAwaited(i, [&](std::size_t other) { ++waiters[other]; });
        for (std::size_t i = 0; i < waits.size(); ++i) {
            if (waiters[i] == 0) peeled.push_back(i);
        }
        for (std::size_t i = 0; i < peeled.size(); ++i) {
            forEachAwaited(peeled[i], [&](std::size_t other) {
                if (--waiters[other] == 0) peeled.push_back(other);
            });
        }
        std::vector<const SharedWait*> left;
        for (std::size_t i = 0; i < waits.size(); ++i) {
            if (waiters[i] > 0 && !waits[i].waitsFor.empty()) left.push_back(&waits[i]);
        }
        const bool hasMajority = left.size() > 1 && left[0]->ranks.size() > left[1]->ranks.size();
        for (const SharedWait* wait : std::span(left).subspan(hasMajority ? 1 : 0))
            result_.circle.insert(result_.circle.end(), wait->ranks.begin(), wait->ranks.end());
        std::ranges::sort(result_.circle);
    }

    const Logs& logs_;
    std::map<std::string, Group> groups_;
    std::map<std::pair<const Group*, std::int64_t>, Attendance> attendances_;
    std::map<std::tuple<std::string, std::int64_t, std::string>, SharedWait> waits_;
    std::set<std::int64_t> awaited_, overtaken_;
    Waits result_;
};

} // namespace

Waits followWaits(const Logs& logs) {
    return WaitFollower(logs).run();
}

} // namespace vramscope
