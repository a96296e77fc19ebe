// Minimum and maximum totals over any run of memory events, in logarithmic time.
//
// Level 0 summarises each whole group of kFanOut events, level 1 each whole group of those, and so on. A
// query takes the ragged ends of the run at one level and the middle from the next. It is exact, so no peak
// is missed.
#pragma once

#include <vector>

#include "core/store/column.h"
#include "core/store/rows.h"

namespace vramscope {

struct TotalsExtent {
    MemoryTotals low, high;

    static TotalsExtent of(const MemoryTotals& totals) { return {totals, totals}; }
    void include(const TotalsExtent& other);
    bool operator==(const TotalsExtent&) const = default;
};

class Pyramid {
public:
    /// To be called after each append to `events`.
    void update(const Column<MemoryEvent>& events);
    /// Over the events from `first` up to but not including `last`, which must be at least one.
    TotalsExtent extent(const Column<MemoryEvent>& events, std::size_t first, std::size_t last) const;

private:
    static constexpr std::size_t kFanOut = 16;
    std::vector<Column<TotalsExtent>> levels_;
};

} // namespace vramscope
