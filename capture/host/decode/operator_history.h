#pragma once

#include <algorithm>
#include <deque>
#include <map>

#include "core/ingest/symbols.h"

namespace vramscope {

/// Which operator each thread was in, and when. It is for launches that are told afterwards.
class OperatorHistory {
public:
    void add(ThreadId thread, Timestamp time, SliceId current) {
        constexpr std::size_t kRemembered = std::size_t{1} << 21; // Some seconds of the busiest thread.
        std::deque<Change>& changes = threads_[thread];
        changes.push_back({time, current});
        if (changes.size() > kRemembered) changes.pop_front();
    }

    SliceId at(ThreadId thread, Timestamp time) const {
        const auto found = threads_.find(thread);
        if (found == threads_.end()) return {};
        const auto next = std::ranges::upper_bound(found->second, time, {}, &Change::time);
        return next == found->second.begin() ? SliceId() : next[-1].current;
    }

private:
    struct Change {
        Timestamp time;
        SliceId current;
    };

    std::map<ThreadId, std::deque<Change>> threads_;
};

} // namespace vramscope
