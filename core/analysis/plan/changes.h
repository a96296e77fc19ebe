// What a plan asks, and what it gives.
#pragma once

#include <cmath>

#include "core/analysis/plan/growth.h"
#include "core/analysis/plan/optimizers.h"
#include "core/analysis/plan/replay.h"
#include "core/store/allocator_settings.h"

namespace vramscope::plan {

/// Far beyond any real batch, sequence or number of ranks.
inline constexpr std::int64_t kLargestSize = 1'000'000'000;

struct Changes {
    Sizes sizes;                         // 0 for the recorded one.
    std::int64_t batchParts = 1;         // Splits a batch whose size is not known.
    std::vector<std::string> checkpoint; // Patterns of modules.
    std::optional<OptimizerKind> optimizer;
    bool usesBf16 = false;
    std::int64_t shards = 1;
    bool dropsUnread = false;
    std::optional<AllocatorSettings> settings;
    std::optional<std::int64_t> capacity;

    bool changesJob() const {
        return sizes != Sizes() || batchParts > 1 || !checkpoint.empty() || optimizer || usesBf16 ||
               shards > 1 || dropsUnread;
    }
};

/// What a prediction rests on, or leaves out.
enum class Note {
    StepFromEarlier, // The failed step is finished after the pattern of the one before.
    StepGuessed,     // There was none before.
    StepUnknown,     // Too little of it ran, so the peak is a lower bound.
    NoStep,
    OptimizerAssumed, // AdamW.
    Leak,
    StartsLate,
    HasGaps,
    BatchByFlow, // Its size was not given, and is the first dimension of the model's input.
    BatchIsNotFirst,
    BatchBySize,
    OtherSizesLeftOut, // Steps of another size.
    FarFromRecorded,
    NothingToCheckpoint,
    NothingToDrop,
    Sharding,
    Workspaces,
    NoLimit,
    ContextUnknown,
};

// The most by which each kind of change may be off. docs/planning.md has the errors that were measured.
inline constexpr double kErrorOfRuns = 0.02, kErrorOfFlow = 0.03, kErrorOfEdit = 0.05, kErrorOfModel = 0.10,
                        kErrorOfGuess = 0.15, kErrorOfWildGuess = 1;

struct Outcome {
    Changes changes;
    Sizes sizes; // That it is for.
    Level peak;  // On the host, reserved means nothing.
    std::optional<std::int64_t> limit;
    std::optional<bool> fits; // None where the margin is within the error, or the limit is unknown.
    double error = 0;         // As a share of the peak.
    std::vector<Note> notes;
    std::vector<std::string> checkpointed;
    std::optional<double> extraTime; // As a share of a step.
    /// `recorded` ends early where the job failed, or had no such step.
    std::vector<Level> curve, recorded;
    std::vector<Timestamp> times;

    /// Errors of different changes are independent.
    void addError(double share) { error = std::hypot(error, share); }
    void add(Note note, double itsError = 0) {
        notes.push_back(note);
        addError(itsError);
    }
    bool has(Note note) const { return std::ranges::count(notes, note) > 0; }
    bool isLowerBound() const { return has(Note::StepUnknown) || has(Note::NoStep); }
    bool isEstimate() const {
        return std::ranges::any_of(notes, [](Note note) {
            return note <= Note::HasGaps || note == Note::BatchBySize || note == Note::FarFromRecorded;
        });
    }
};

} // namespace vramscope::plan
