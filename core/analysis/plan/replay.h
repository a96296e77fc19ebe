// Runs a timetable through the allocator's model.
#pragma once

#include "core/analysis/allocator/model.h"
#include "core/analysis/plan/timetable.h"

namespace vramscope::plan {

struct Level {
    std::int64_t allocated = 0, reserved = 0;
};

struct Replayed {
    Level peak;
    bool fails = false;
    /// The highest in each of equal parts of the table's `shown` span.
    std::vector<Level> curve;
};

inline constexpr std::size_t kCurvePoints = 400;

class Replayer {
public:
    /// The table must be tidy, and outlive this. On the host, which has no cache, reserved is allocated.
    Replayer(const Timetable& table, AllocatorSettings settings, AllocatorModel::TieBreak tieBreak,
             std::optional<std::int64_t> collectionLevel);

    Replayed run(std::int64_t limit = AllocatorModel::kNoLimit) const;

private:
    const Timetable& table_;
    AllocatorSettings settings_;
    AllocatorModel::TieBreak tieBreak_;
    std::optional<std::int64_t> collectionLevel_;
    std::vector<std::pair<Moment, std::uint32_t>> deaths_;
};

} // namespace vramscope::plan
