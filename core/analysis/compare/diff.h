#pragma once

#include "core/analysis/compare/profile.h"
#include "core/analysis/tables.h"

namespace vramscope {

struct Change {
    std::string name;       // As it is afterwards, unless it has gone.
    std::string formerName; // If that was another, as when a line has moved.
    Cost before, after;     // An item that one run lacks costs 0 there.

    /// Nothing unless both runs give it.
    std::optional<std::int64_t> growthOf(std::int64_t Cost::*figure) const {
        return before.*figure != kUnknown && after.*figure != kUnknown
                   ? std::optional(after.*figure - before.*figure)
                   : std::nullopt;
    }
};

struct Measure {
    const char* key;   // "peak_allocated"
    const char* label; // "Peak allocated"
    Unit unit;
    std::int64_t before, after;

    /// In per cent. Nothing unless both runs give it.
    std::optional<double> growth() const;
    bool isKnown() const { return before != kUnknown || after != kUnknown; }
    /// "Peak allocated: 1.00 GiB → 1.20 GiB (+20.0 %)"
    std::string describe() const;
};

struct Diff {
    enum { PeakAllocated, PeakReserved, StepTime };

    std::array<Measure, 3> measures;
    Duration dataWaitGrowth = 0, outsideOperatorsGrowth = 0;                           // For one step.
    std::array<std::vector<Change>, static_cast<std::size_t>(Subject::Count)> changes; // The largest first.
    std::vector<std::string> notes;
};

Diff diffOf(const Profile& before, const Profile& after);

/// A sentence for peak allocated and for step time, if it grew by more than `percent`, that names what grew
/// most.
std::vector<std::string> regressionsIn(const Diff& diff, double percent);

Table changeTable(const Diff& diff, Subject subject);

} // namespace vramscope
