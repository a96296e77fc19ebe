// Gives a timetable another batch size or sequence length, from other runs where there are some, and
// otherwise from its data flow.
#pragma once

#include "core/analysis/plan/bias_sums.h"
#include "core/analysis/plan/changes.h"

namespace vramscope::plan {

struct Run {
    const Recording* recording = nullptr;
    Sizes sizes; // As the user states them.
};

inline std::int64_t volumeOf(const Run& run) {
    return std::max<std::int64_t>(1, run.sizes.batch) * std::max<std::int64_t>(1, run.sizes.sequence);
}

class Resizer {
public:
    /// `table` and `flow`, which may be null, are those of `base`, and must outlive this. Throws Refusal.
    Resizer(std::span<const Run> runs, const Run& base, MemorySpace space, const Timetable& table,
            const DataFlow* flow);

    /// For a copy of that table, whose blocks are still in their places. Throws Refusal.
    void resize(Timetable& table, Outcome& outcome) const;

    /// Those of the largest run, as stated or as its data flow shows them.
    Sizes sizes() const { return largest_; }
    Sizes sizesOfBase() const { return base_.sizes; }
    bool canScale(Axis axis) const { return !whyNot_[static_cast<std::size_t>(axis)]; }
    /// Throws the Refusal that says why it cannot.
    void requireScalable(Axis axis) const;
    std::vector<std::string> inputShapes() const;

private:
    void findGrowths(std::span<const Run> runs);
    void findOtherSizes();

    Run base_;
    MemorySpace space_;
    const Timetable& table_;
    const DataFlow* flow_;
    Sizes largest_;
    std::vector<BiasSum> biasSums_;
    bool batchIsGuessed_ = false, batchIsNotFirst_ = false;
    Growths growths_;
    std::array<std::optional<Refusal>, 2> whyNot_; // By axis.
    std::array<bool, 2> isByRuns_{};
    std::vector<Span> otherSizes_; // Passes in which nothing has the stated sizes.
};

} // namespace vramscope::plan
