#pragma once

#include "core/store/tables/slice.h"

namespace vramscope {

/// A tensor that an operator was given, or that it returned. Together these rows are the job's data flow.
struct TensorUse {
    Timestamp time = 0;
    std::uint64_t address = 0; // Of its storage, and so of its block.
    SliceId op;
    StringId layout;           // As core/torch/tensor_layouts.h describes.
    std::uint8_t position = 0; // Among the arguments or the results. The items of a list share one.
    bool isResult = false;
    bool needsGradient = false;

    static constexpr TableInfo kTable{"tensor_uses", "FLOW", "use of a tensor", RowOrder::ByStart,
                                      CropRule::Starting};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("time_ns", row.time), field<Role::Link>("operator", row.op),
              field<Role::Plain>("address", row.address), field<Role::Link>("layout", row.layout),
              field<Role::Plain>("position", row.position), field<Role::Plain>("is_result", row.isResult),
              field<Role::Plain>("needs_gradient", row.needsGradient));
    }
};

} // namespace vramscope
