#include "core/store/pyramid.h"

namespace vramscope {

void TotalsExtent::include(const TotalsExtent& other) {
    // Compared as unsigned, kUnknown loses to every known value, as it does in the maximum.
    const auto lower = [](std::int64_t a, std::int64_t b) {
        return static_cast<std::uint64_t>(b) < static_cast<std::uint64_t>(a) ? b : a;
    };
    low = {lower(low.allocated, other.low.allocated), lower(low.active, other.low.active),
           lower(low.reserved, other.low.reserved), lower(low.requested, other.low.requested)};
    high.raiseTo(other.high);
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
