#pragma once

#include "core/analysis/compare/profile.h"

namespace vramscope {

struct Change {
    Item item;                  // As it is afterwards, unless it has gone.
    std::optional<Item> former; // What the item was before, if its line or its file has moved.
    Cost before, after;         // An item that one run lacks costs 0 there.

    /// Nothing unless both runs give it.
    std::optional<std::int64_t> growthOf(std::int64_t Cost::*figure) const {
        return before.*figure != kUnknown && after.*figure != kUnknown
                   ? std::optional(after.*figure - before.*figure)
                   : std::nullopt;
    }
};

struct Measure {
    enum Kind : std::uint8_t { PeakAllocated, PeakReserved, StepTime };

    Kind kind;
    std::int64_t before, after;

    /// In per cent. Nothing unless both runs give it.
    std::optional<double> growth() const;
    bool isKnown() const { return before != kUnknown || after != kUnknown; }
};

struct Diff {
    /// Why the two runs do not compare like for like.
    enum class Caveat {
        ModulesNamedApart,
        OneOmitsEarlierMemory,
        HostAgainstGpu,
        NeitherHasSteps,
        OneHasNoSteps,
        LinesPairedRoughly
    };

    std::array<Measure, 3> measures;                                                   // By kind.
    Duration dataWaitGrowth = 0, outsideOperatorsGrowth = 0;                           // For one step.
    std::array<std::vector<Change>, static_cast<std::size_t>(Subject::Count)> changes; // The largest first.
    std::optional<std::vector<OwnerChange>> owners; // If both runs have a census.
    std::vector<Caveat> caveats;
};

Diff diffOf(const Profile& before, const Profile& after);

struct Regression {
    /// Of one subject, the item that grew most.
    struct Culprit {
        Subject subject;
        Item item;
        std::int64_t growth;
    };

    Measure measure;
    std::vector<Culprit> culprits;
    /// At most one, and only where it explains much of a longer step.
    std::optional<Duration> dataWait, outsideOperators;
};

/// Peak allocated and step time, if they grew by more than `percent`.
std::vector<Regression> regressionsIn(const Diff& diff, double percent);

} // namespace vramscope
