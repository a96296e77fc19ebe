#pragma once

#include <exception>
#include <string>
#include <vector>

namespace vramscope::plan {

enum class Axis : std::uint8_t { Batch, Sequence };

/// Why there is no answer. core/present/plan has the words.
struct Refusal : std::exception {
    enum class Reason {
        NoWholeStep,
        NoRecordedSize,  // Of `axis`.
        NeedsFlowOrRuns, // For `axis`.
        SizeOfOne,       // Of `axis`.
        NoSuchDimension, // None has the size `number`. `examples` are the shapes of the inputs.
        AmbiguousSize,   // `number` is also the size of another dimension.
        SizeGetsLost,    // On its way through the operators.
        Recurrence,
        UnseenShapes,       // Compiled code or an extension made too many of the blocks.
        RunsDiffer,         // They are not of one job.
        RunsChangeAlike,    // In batch and sequence, so that the two cannot be told apart.
        OtherNumberOfSizes, // The steps of the one recording have `number` sizes.
        PrecisionNeedsFlow,
        NothingToLower,
        PrecisionOfCompiled,
        DropNeedsFlow,
        NoModules,
        NoSuchModule, // `examples` are the pattern, and then names that there are.
        NoTraining,
        NoGradients,
        AlreadySharded,
        NoLimit,
    };

    explicit Refusal(Reason reason, Axis axis = Axis::Batch, std::int64_t number = 0,
                     std::vector<std::string> examples = {})
        : reason(reason), axis(axis), number(number), examples(std::move(examples)) {}
    const char* what() const noexcept override { return "The recording is not enough for that plan."; }

    Reason reason;
    Axis axis;
    std::int64_t number;
    std::vector<std::string> examples;
};

} // namespace vramscope::plan
