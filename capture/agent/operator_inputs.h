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

/// A c10::IValue. That of a tensor starts with the at::Tensor, which is one pointer.
struct Value {
    const void* tensorImpl;
    std::uint32_t tag;
};

/// RecordFunction's c10::ArrayRef of them.
struct Values {
    const Value* first = nullptr;
    std::size_t count = 0;
};

/// As protocol::CallBegin::inputs says. Empty if a tensor has no plain shape, as a nested or a traced one.
std::string describe(const RecordFunction* call, Values values, bool withValues);

} // namespace operator_inputs
} // namespace vramscope::agent
