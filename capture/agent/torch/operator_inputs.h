// Describes an operator's arguments with the functions that torch.profiler's own backends use, so that no
// layout of a tensor need be known.
#pragma once

#include <string>

#include "capture/agent/runtime/library.h"
#include "capture/agent/torch/layout.h"

namespace vramscope::agent::operator_inputs {

using namespace torch_layout;

struct Support {
    bool shapes = false, typesAndValues = false;
};

Support bind(const Library& torchCpu);

/// As protocol::CallBegin::inputs says. Empty if a tensor has no plain shape, as a nested or a traced one.
std::string describe(const RecordFunction* call, Values values, bool withValues);

inline constexpr std::string_view kTestOperator = "aten::zero_";
/// Calls kTestOperator on a tensor of our own, which allocates nothing. `tensorImpl` is set before the call.
void callTestOperator(const Library& torchCpu, const void*& tensorImpl);
/// Whether `values` are that call's. They may be anything, so no pointer is followed unchecked.
bool areTestInputs(const RecordFunction* call, Values values, const void* tensorImpl);

} // namespace vramscope::agent::operator_inputs
