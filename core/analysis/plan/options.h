// Searches among the changes that a planner can predict.
#pragma once

#include "core/analysis/plan/planner.h"

namespace vramscope::plan {

/// The most ranks that advice shards over.
inline constexpr std::int64_t kRanksOfMachine = 8;
/// A change that takes less than this off the peak is not named.
inline constexpr std::int64_t kWorthNamingFromOneIn = 50;

/// The outcome for the largest size that surely fits, or for 1 if none does. Throws Refusal.
Outcome largestThatFits(const Planner& planner, Changes changes, Axis axis);

struct Options {
    Outcome unchanged;
    /// If the job does not surely fit: the changes that make it, the least harmful first. Otherwise those
    /// that lower its peak, the most first.
    std::vector<Outcome> ranked;
    std::vector<Outcome> notEnough;

    bool needsRoom() const { return unchanged.fits != true && (unchanged.limit || unchanged.fits == false); }
};

/// The bytes that an option takes off the peak allocated, or off the peak reserved if it is only a setting.
std::int64_t savedBy(const Options& options, const Outcome& option);

/// `given` may name a device's size and the allocator's settings.
Options optionsFor(const Planner& planner, const Changes& given);

/// Few patterns that match just those of the layers.
std::vector<std::string> patternsFor(std::span<const std::string> chosen,
                                     std::span<const std::string> layers);

} // namespace vramscope::plan
