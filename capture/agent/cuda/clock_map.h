// Maps CUPTI's timestamps to our clock. They count nanoseconds of the wall clock at first, TSC ticks once
// torch.profiler has run, and drift under WSL2. So the map is a chain of lines, fitted to readings of both.
#pragma once

#include <cstdint>
#include <deque>

namespace vramscope::agent {

class ClockMap {
public:
    struct Reading {
        std::int64_t theirs = 0, ours = 0;
        std::int64_t uncertainty = 0; // Of `ours`.
    };

    ClockMap() = default;
    /// From two readings that are a few milliseconds apart.
    ClockMap(const Reading& first, const Reading& second);

    void add(const Reading& reading);
    std::int64_t operator()(std::int64_t theirs) const;

private:
    struct Line {
        std::int64_t theirs = 0, ours = 0; // Where it begins.
        double rate = 1;
    };

    std::deque<Line> lines_{Line{}};
    Reading last_;
    bool hasJustJumped_ = false;
};

} // namespace vramscope::agent
