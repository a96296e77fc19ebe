// How each block's size depends on the batch size and the sequence length.
#pragma once

#include "core/analysis/plan/refusal.h"
#include "core/analysis/plan/timetable.h"

namespace vramscope::plan {

/// 0 where it is not known.
struct Sizes {
    std::int64_t batch = 0, sequence = 0;

    std::int64_t on(Axis axis) const { return axis == Axis::Batch ? batch : sequence; }
    bool operator==(const Sizes&) const = default;
};

/// Attention scores have the batch once, and the sequence twice.
struct Powers {
    std::int8_t batch = 0, sequence = 0;

    std::int8_t& on(Axis axis) { return axis == Axis::Batch ? batch : sequence; }
    double factor(double batchRatio, double sequenceRatio) const;
    bool operator==(const Powers&) const = default;
};

struct Growth {
    Powers powers;
    Powers otherwise;       // If what is in doubt about it is the other way.
    std::int64_t fixed = 0; // The bytes that do not grow.
    bool isUnseen = false;  // The doubt is that no operator showed its shape.
};

/// One for each recorded block of a timetable.
using Growths = std::vector<Growth>;

/// Multiplies the sizes. Returns by what share of the peak the doubts could change it.
double scale(Timetable& table, const Growths& growths, double batchRatio, double sequenceRatio);

/// Takes all that a pass makes to grow with the batch, unless it is as large as a parameter, its cast or a
/// workspace. What that gets wrong stays too large, so it is safe only for smaller batches.
Growths growthsBySize(const Timetable& table);

/// The share of the activations' bytes that grows along the axis, in the pass where it is highest. A step of
/// another size has nothing that grows.
double growingShare(const Timetable& table, const Growths& growths, Axis axis);

} // namespace vramscope::plan
