#pragma once

#include <span>

#include "core/base/time.h"

namespace vramscope {

/// The times between pixel columns. Column x is from edges[x] up to edges[x + 1]; the last includes its end.
using Edges = std::span<const Timestamp>;

/// Finds the pixel column of a time. It searches on from the last answer, so it is quick when the times are
/// nearly in order.
class ColumnFinder {
public:
    explicit ColumnFinder(Edges edges) : edges_(edges), last_(static_cast<int>(edges.size()) - 2) {}

    /// A time outside the edges gives the first or the last column.
    int of(Timestamp time) {
        while (at_ < last_ && edges_[at_ + 1] <= time) ++at_;
        while (at_ > 0 && edges_[at_] > time) --at_;
        return at_;
    }

private:
    Edges edges_;
    int last_, at_ = 0;
};

} // namespace vramscope
