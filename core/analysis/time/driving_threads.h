#pragma once

#include <set>

#include "core/analysis/query/intervals.h"
#include "core/store/recording.h"

namespace vramscope {

/// The threads that a step goes through, as one: the busiest, autograd's, and any that launches GPU work.
/// They take turns, since each waits while another works. Only the first process of a recording counts.
class DrivingThreads {
public:
    struct Call {
        TimeRange range;
        SliceId slice;
    };

    DrivingThreads(const Recording& recording, TimeRange range);

    bool includes(std::int64_t thread) const { return threads_.contains(thread); }
    /// Their outermost operators, in order. Where two overlap, the later one is cut.
    const std::vector<Call>& calls() const { return calls_; }
    /// The time without an operator around that moment. It is empty inside one.
    TimeRange pauseAround(Timestamp time) const;

private:
    TimeRange range_;
    std::set<std::int64_t> threads_;
    std::vector<Call> calls_;
};

} // namespace vramscope
