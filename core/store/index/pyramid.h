// The lowest and highest totals in any run of memory events, without reading them all.
//
// Above the events are two levels. Each page of events has a summary, which stays in memory, and a sketch,
// which is cached: the summaries of 64 equal parts of its time. Drawing takes the coarsest that is no wider
// than a pixel. So it reads at most one page of events for every 64 pixels, and misses no peak.
#pragma once

#include <vector>

#include "core/store/index/pixel_columns.h"
#include "core/store/paging/paged_column.h"
#include "core/store/tables/tables.h"

namespace vramscope {

using MemoryEvents = PagedColumn<MemoryEvent>;

struct TotalsExtent {
    MemoryTotals low, high;

    static TotalsExtent of(const MemoryTotals& totals) { return {totals, totals}; }
    void include(const TotalsExtent& other);
    bool operator==(const TotalsExtent&) const = default;
};

/// Runs of events are from `first` up to but not including `last`.
class Pyramid {
public:
    /// To be called after each append to `events`.
    void update(const MemoryEvents& events, const MemoryEvent& newest);

    std::size_t pagesBefore(Timestamp time) const {
        return pages_.partitionPoint([time](const Summary& each) { return each.time.end < time; });
    }
    std::size_t countBefore(const MemoryEvents& events, Timestamp time) const;
    TotalsExtent extent(const MemoryEvents& events, std::size_t first, std::size_t last) const;
    /// The first event with the most allocated bytes. The run must not be empty.
    MemoryEventId highest(const MemoryEvents& events, std::size_t first, std::size_t last) const;
    /// The values that the totals took in each column, up to `end`. Where a column has many events, some may
    /// be counted to the one beside it.
    std::vector<TotalsExtent> sample(const MemoryEvents& events, Edges edges, Timestamp end) const;

private:
    struct Summary {
        TimeRange time;
        TotalsExtent extent;
        MemoryTotals after;
        std::uint32_t first = 0, last = 0;

        void add(std::size_t index, const MemoryEvent& event);
    };
    using Sketch = std::vector<Summary>;
    class Sampler;

    const Summary& page(std::size_t number) const { return number < pages_.size() ? pages_[number] : open_; }
    std::shared_ptr<const Sketch> sketchOf(const MemoryEvents& events, const Summary& page) const;

    Column<Summary, 128> pages_;
    Summary open_;
    std::shared_ptr<SharedCache> sketches_ = std::make_shared<SharedCache>(SharedCache::Kind::Sketches);
};

} // namespace vramscope
