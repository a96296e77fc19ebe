// Chooses the steps that a budget allows. It is told the time and the costs, and touches nothing itself.
//
// Two limits hold. No minute may cost more than the budget, and the events must stay within a ration that
// grows ever more slowly, so that a week's file stays small. Within those, samples are spread evenly: each
// runs up a debt, and the next waits until the budget has paid that off.
#pragma once

#include <optional>

#include "capture/agent/runtime/minute_account.h"

namespace vramscope::agent {

class Sampler {
public:
    /// Sums since the capture began, in nanoseconds but for `events`.
    struct Meter {
        std::int64_t now = 0, busy = 0;
        std::int64_t standing = 0; // For keeping totals and counting steps.
        std::int64_t hooks = 0;    // For recording events.
        std::int64_t switches = 0; // For turning the sources on and off.
        std::int64_t pauses = 0;   // With the GIL.
        std::int64_t events = 0;   // That end up in the file.
    };
    enum class Next {
        Skip,
        ListBlocks, // Skip, but tell the host which blocks are alive.
        Sample,
    };

    /// A capture begins with a sample.
    Sampler(double slowdown, const Meter& start);

    void charge(const Meter& meter);
    /// `memoryHasGrown` says that far more is allocated than at any earlier step's end that the host knows.
    Next atStepEnd(std::int64_t now, bool memoryHasGrown);
    void atStepBegin(std::int64_t now) { step_ = {now, isSampling_}; }
    /// Whether to sample from now on. It ends a sample that costs too much, and starts one where no step
    /// ends.
    bool inMidStep();
    /// No sample takes the room that a pause of this length needs.
    void saveFor(std::int64_t pause) { saved_ = pause; }

    bool isSampling() const { return isSampling_; }
    bool isOutOfDebt() const { return debt_ == 0; }
    const MinuteAccount& account() const { return account_; }
    /// All that the capture has cost.
    std::int64_t cost() const { return cost_; }

private:
    /// The median of the latest few values.
    class Usual {
    public:
        void add(std::int64_t value);
        std::optional<std::int64_t> of(std::size_t fewest) const;

    private:
        std::array<std::int64_t, 9> values_{};
        std::size_t count_ = 0;
    };
    struct Step {
        std::int64_t start = 0;
        bool isWhollySampled = false;
        std::int64_t sampledTime = 0, hooks = 0;
    };

    void learnFrom(std::int64_t duration);
    std::int64_t room() const { return account_.room() - saved_; }
    std::int64_t eventsLeft() const;
    bool isOverdue() const;
    bool affordsStep(bool isUrgent) const;
    void setSampling(bool on);

    MinuteAccount account_;
    Meter last_;
    std::int64_t start_, lastListing_;
    bool isSampling_ = true;
    Step step_;
    int headStart_;
    std::int64_t debt_ = 0, saved_ = 0, cost_ = 0, events_ = 0;
    std::int64_t sampleHooks_ = 0, sampleSwitches_ = 0; // What the current sample has cost.
    int sampleSteps_ = 0;
    Usual plainTime_, stepHooks_, extraTime_;
    double surcharge_ = 1; // By how much sampled steps have really been slower than their hooks' price says.
};

} // namespace vramscope::agent
