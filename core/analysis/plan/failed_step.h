// Estimates what a job's first step never reached.
//
// The last layer that ran is repeated for the parameters that were not yet read. A model that embeds tokens
// gets logits and a loss. Backward frees what forward kept, the newest first, with two temporaries as large
// as each.
#pragma once

#include "core/analysis/plan/data_flow.h"

namespace vramscope::plan {

/// What does not depend on the sizes that a plan asks for.
struct FailedStepFacts {
    std::vector<std::int64_t> weights, trainable; // Sizes, in the order of their making.
    MemoryEventId embedded;                       // The first block of embedded tokens, if any.
    double logitsPerEmbedded = 0;
    bool trains = true;
    /// False for a failure in an evaluation or a generation, whose later calls may need any amount more.
    bool isOrdinary = true;
};

/// `flow` may be null.
FailedStepFacts factsOfFailedStep(const Recording& recording, const SpaceMemory& memory,
                                  const Timetable& table, const DataFlow* flow);

/// How much of forward was still to come.
enum class Remainder { Nothing, EqualLayers, OtherLayers, Unknown };

/// Ends the table's last pass, and adds an empty run of the optimizer. The table must be tidy.
Remainder finishFailedStep(Timetable& table, const FailedStepFacts& facts);

} // namespace vramscope::plan
