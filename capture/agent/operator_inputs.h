// Describes an operator's arguments with the functions that torch.profiler's own backends use, so that no
// layout of a tensor need be known.
#pragma once

#include <string>

#include "capture/agent/library.h"

namespace vramscope::agent {

struct RecordFunction;

namespace operator_inputs {

struct Support {
    bool shapes = false, typesAndValues = false;
};

Support bind(const Library& torchCpu);

/// RecordFunction's c10::ArrayRef of them.
struct Values {
    const char* first = nullptr;
    std::size_t count = 0;
};

/// As protocol::CallBegin::inputs says. Empty if a tensor has no plain shape, as a nested one. `values` may
/// be empty.
std::string describe(const RecordFunction* call, Values values);

} // namespace operator_inputs
} // namespace vramscope::agent
