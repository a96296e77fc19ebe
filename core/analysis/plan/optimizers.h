// An optimizer's state and temporaries, from the sizes of the gradients.
#pragma once

#include "core/analysis/plan/timetable.h"

namespace vramscope::plan {

enum class OptimizerKind : std::uint8_t { Sgd, Momentum, AdamW, Fused, EightBit, Count };
constexpr EnumNames<OptimizerKind> namesOf(OptimizerKind) {
    return {"sgd", "momentum", "adamw", "fused", "8bit"};
}

/// Also takes other usual names, as "adam" and "adamw_8bit", in any case.
std::optional<OptimizerKind> optimizerNamed(std::string_view name);

/// By the ranges that an optimizer's step() and zero_grad() leave, or else by the stacks. Fused is not told
/// apart.
std::optional<OptimizerKind> recordedOptimizer(const Recording& recording);

/// Takes out the recorded one. Throws Refusal if no gradient is known.
void replaceOptimizer(Timetable& table, OptimizerKind kind);

} // namespace vramscope::plan
