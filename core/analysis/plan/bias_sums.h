// The scratch memory of a linear layer's bias gradient on a GPU.
//
// From 1,024 rows on, PyTorch's kernel for a sum over rows takes twice as much as it reads, up to about 1 MiB
// for each multiprocessor. A small run does not show it, and at a larger size it can set the peak.
#pragma once

#include "core/analysis/plan/data_flow.h"

namespace vramscope::plan {

/// Places in the timetable.
struct BiasSum {
    std::size_t inputGradient = 0; // Or another block with as many rows.
    std::size_t result = 0, scratch = kNone;
    double rows = 0;
    std::int64_t columns = 0;
};

/// `flow` may be null.
std::vector<BiasSum> findBiasSums(const Recording& recording, const SpaceMemory& memory,
                                  const Timetable& table, const DataFlow* flow);

/// After the other blocks have been resized from those in `recorded`.
void resizeBiasSums(Timetable& table, std::span<const Block> recorded, std::span<const BiasSum> sums);

} // namespace vramscope::plan
