#include "core/store/pyramid.h"

namespace vramscope {

void TotalsExtent::include(const TotalsExtent& other) {
    for (const auto total : {&MemoryTotals::allocated, &MemoryTotals::active, &MemoryTotals::reserved,
                             &MemoryTotals::requested}) {
        // Compared as unsigned, kUnknown loses to every known value, as it does in the maximum.
        if (static_cast<std::uint64_t>(other.low.*total) < static_cast<std::uint64_t>(low.*total)) {
            low.*total = other.low.*total;
        }
        high.*total = std::max(high.*total, other.high.*total);
    }
}

void Pyramid::update(const Column<MemoryEvent>& events) {
    std::size_t count = events.size();
    for (std::size_t level = 0; count % kFanOut == 0; ++level) {
        TotalsExtent group;
        for (std::size_t i = count - kFanOut; i < count; ++i) {
            group.include(level == 0 ? TotalsExtent::of(events[i].totals) : levels_[level - 1][i]);
        }
        if (level == levels_.size()) levels_.emplace_back();
        levels_[level].append(group);
        count = levels_[level].size();
    }
}

TotalsExtent Pyramid::extent(const Column<MemoryEvent>& events, std::size_t first, std::size_t last) const {
    TotalsExtent result;
    for (std::size_t level = 0; first < last; ++level, first /= kFanOut, last /= kFanOut) {
        const auto take = [&](std::size_t i) {
            result.include(level == 0 ? TotalsExtent::of(events[i].totals) : levels_[level - 1][i]);
        };
        while (first < last && first % kFanOut != 0) take(first++);
        while (first < last && last % kFanOut != 0) take(--last);
    }
    return result;
}

} // namespace vramscope
