// The timeline's rows that are no thread or stream: the critical path, and what CUPTI and NVML add.
#pragma once

#include "core/analysis/query/selection.h"
#include "core/store/recording.h"

namespace vramscope {

struct Strip {
    struct Bar {
        TimeRange range;
        std::uint32_t text = 0; // In `texts`.
        std::uint32_t kind = 0; // Bars of one kind have one colour.
        float height = 1;       // As a share of the row's.
        Selection event;
    };

    std::string label;
    bool isGauge = false;
    std::vector<Bar> bars; // In order. They do not overlap.
    std::vector<std::string> texts;

    /// The first that has not ended before `time`, or null.
    const Bar* barFrom(Timestamp time) const;
};

struct Strips {
    Strip path{"Critical path"};
    std::vector<Strip> others; // Those that the recording has, even if they are empty in the range.
};

Strips stripsOf(const Recording& recording, TimeRange range);

} // namespace vramscope
