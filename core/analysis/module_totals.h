#pragma once

#include "core/analysis/operator_totals.h"

namespace vramscope {

/// Every figure includes the modules that this one called. Times are on the CPU.
struct ModuleTotals {
    Module module;
    std::int64_t calls = 0;
    Duration forward = 0;
    Duration backward = 0;
    std::int64_t allocated = 0; // In forward and backward.
    SliceId firstCall;
};

/// The most allocated bytes first. Modules with the same model, path and class share a row.
std::vector<ModuleTotals> moduleTotals(const Recording& recording, const Scope& scope);

} // namespace vramscope
