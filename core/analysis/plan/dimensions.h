// Follows the batch and the sequence through the data flow of one run.
//
// They enter by value, with the inputs and with what the job makes from Python numbers, such as masks. From
// there they go by position, so a batch of 4 is not mistaken for 4 heads. A storage remembers which range of
// strides each one takes up, which tells for any view of it in which dimension they are. An operator's result
// gets them from its inputs, by the rules of dimension_rules.h.
#pragma once

#include "core/analysis/plan/data_flow.h"
#include "core/analysis/plan/growth.h"

namespace vramscope::plan {

struct FlowGrowths {
    Growths growths;
    std::array<std::optional<Refusal>, 2> whyNot; // By axis.
};

FlowGrowths growthsByFlow(const Timetable& table, const DataFlow& flow, Sizes recorded);

/// The tensors that the model's first operators are given, in the pass with the largest.
std::vector<const TensorLayout*> inputsOfModel(const Timetable& table, const DataFlow& flow);

} // namespace vramscope::plan
