#pragma once

#include <string_view>

#include "core/formats/trace/trace.h"

namespace vramscope::trace {

/// A range of NVTX or ROCTX. Under emit_nvtx(), PyTorch opens one for each operator, with a text such as
/// "aten::add, seq = 5, op_id = 9".
struct RangeName {
    explicit RangeName(std::string_view text);

    /// Sets all but the call's name, times and thread.
    void describe(Call& call) const;

    std::string_view name; // Without PyTorch's suffixes.
    std::int64_t sequence = kNoId;
    bool isOperator = false, isBackward = false;
};

} // namespace vramscope::trace
